import * as z from 'zod/mini';
import { UsageError } from '../base/errors.ts';
import { describeIssue } from '../base/schema-issues.ts';
import { PERMISSION_MODES, PROFILES } from '../config/schema.ts';
import type { Answer, PermissionRequest } from '../protocol/events.ts';
import { addedTools } from './added-tools.ts';
import { loadEnvironment } from './environment.ts';
import type { Agent, AgentOptions } from './library-types.ts';
import { Session } from './session.ts';

export type { FixOptions } from '../fix/options.ts';
export type { AgentEvent, Answer, Outcome, PermissionRequest, ResultEvent } from '../protocol/events.ts';
export type { AddedTool, Agent, AgentOptions, RunOptions, ToolContext } from './library-types.ts';

/** A caller in plain JavaScript could misspell a setting that was meant to tighten. */
const optionsSchema = z.partial(
  z.strictObject({
    dir: z.string(),
    config: z.string(),
    provider: z.string(),
    model: z.string(),
    permissionMode: z.enum(PERMISSION_MODES),
    profile: z.enum(PROFILES),
    env: z.unknown(),
    resume: z.union([z.string(), z.literal(true)]),
    tools: z.array(z.unknown()),
    approve: z.unknown(),
  }),
);

/** Opens a conversation, with the same settings, gate, sandbox, undo and log as the command line. Close it when done. */
export async function openAgent(options: AgentOptions = {}): Promise<Agent> {
  const [issue] = z.safeParse(optionsSchema, options, { reportInput: true }).error?.issues ?? [];
  if (issue) throw new UsageError(`openAgent: ${describeIssue(optionsSchema, issue)}`);
  const { model, resume, approve, tools = [] } = options;
  const moreTools = addedTools(tools);
  const session = new Session(loadEnvironment(options), { model, resume, attended: approve !== undefined, moreTools });
  session.subscribe((event) => {
    if (event.type !== 'permission.requested' || !approve) return;
    void answerTo(event, approve).then((answer) => session.send({ type: 'permission.answer', id: event.id, answer }));
  });

  let closed: Promise<void> | undefined;
  const open = (): Session => {
    if (closed) throw new UsageError('This agent is closed. Open another, with `resume` to go on.');
    return session;
  };
  return {
    id: session.id,
    run: async (prompt, { input, readOnly } = {}) => open().run({ prompt, input, readOnly }),
    fix: async (wanted) => open().fix(wanted),
    // A listener gets a copy, since the gate reads a request again when it checks the answer.
    subscribe: (listener) => session.subscribe((event) => listener(structuredClone(event))),
    interrupt: () => session.send({ type: 'interrupt' }),
    diff: async () => open().review.diff(),
    undo: async () => (await open().review.undo())?.restored ?? [],
    close() {
      closed ??= session.close();
      return closed;
    },
  };
}

async function answerTo(request: PermissionRequest, approve: Required<AgentOptions>['approve']): Promise<Answer> {
  try {
    const answer = await approve(structuredClone(request));
    return typeof answer.allow === 'boolean' ? answer : { allow: false };
  } catch {
    return { allow: false };
  }
}
