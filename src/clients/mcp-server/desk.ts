import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import * as z from 'zod/mini';
import type { Environment } from '../../app/environment.ts';
import { Session } from '../../app/session.ts';
import { describeIssue } from '../../base/schema-issues.ts';
import { MAX_ATTEMPTS } from '../../protocol/commands.ts';
import type { AgentEvent, Answer, PermissionRequest, ResultEvent } from '../../protocol/events.ts';
import type { CrashGuard } from '../cli/crash-guard.ts';

/** What one request of a caller comes with. */
export interface Caller {
  signal: AbortSignal;
  /** Set where the caller can put a question to its user. */
  ask?(request: PermissionRequest): Promise<Answer>;
  onProgress(text: string): void;
}

const READS = ['read', 'search', 'lsp'];
const MAX_DIFF = 64_000;

const fixArgs = z.strictObject({
  description: z.optional(z.string()),
  attempts: z.optional(z.int().check(z.gte(1), z.lte(MAX_ATTEMPTS))),
});

const FIX = {
  name: 'fix',
  description:
    "Make the project's failing tests pass with bugbuster's own model, and prove it by running them. " +
    'description names a bug that no test shows yet.',
  parameters: z.toJSONSchema(fixArgs),
};

const reply = (text: string, isError: boolean): CallToolResult => ({ content: [{ type: 'text', text }], isError });

/** The one conversation that all callers share. Their calls take turns, and each is a turn that undo reverts. */
export class Desk {
  readonly #session: Session;
  readonly #prefix: string;
  #queue: Promise<unknown> = Promise.resolve();
  #caller?: Caller;
  #summary = '';
  #closed = false;

  constructor(environment: Environment, guard: CrashGuard, model?: string) {
    const { prefix } = environment.config.mcp_serve;
    const attended = (): boolean => this.#caller?.ask !== undefined;
    this.#prefix = prefix;
    this.#session = new Session(environment, {
      model,
      modelOptional: true,
      caller: 'MCP caller',
      attended,
      stderr: guard.stderr,
    });
    guard.follow(this.#session, environment);
    this.#session.subscribe((event) => this.#hear(event));
  }

  get tools(): Tool[] {
    return [...this.#session.tools, FIX].map(({ name, description, parameters }) => ({
      name: this.#prefix + name,
      description,
      inputSchema: parameters as Tool['inputSchema'],
      annotations: { readOnlyHint: READS.includes(name) },
    }));
  }

  /** `name` is one of `tools`. */
  call(name: string, args: unknown, caller: Caller): Promise<CallToolResult> {
    const interrupt = (): void => this.#session.send({ type: 'interrupt' });
    const called = this.#queue.then(async () => {
      if (this.#closed || caller.signal.aborted) return reply('The call was cancelled before it began.', true);
      this.#caller = caller;
      caller.signal.addEventListener('abort', interrupt);
      const own = name.slice(this.#prefix.length);
      return (own === FIX.name ? this.#fix(args) : this.#callTool(own, args)).finally(() => {
        caller.signal.removeEventListener('abort', interrupt);
        this.#caller = undefined;
      });
    });
    this.#queue = called.catch(() => {});
    return called;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#session.close();
  }

  async #callTool(name: string, args: unknown): Promise<CallToolResult> {
    const { result, finished } = await this.#session.callTool(name, args);
    if (!finished) return reply(whyStopped(result), true);
    return reply([finished.output, finished.advice].filter(Boolean).join('\n'), finished.status !== 'ok');
  }

  async #fix(args: unknown): Promise<CallToolResult> {
    const parsed = fixArgs.safeParse(args ?? {}, { reportInput: true });
    if (!parsed.success)
      return reply(
        `Bad arguments: ${parsed.error.issues.map((issue) => describeIssue(fixArgs, issue)).join(' ')}`,
        true,
      );
    this.#summary = '';
    const result = await this.#session.fix(parsed.data);
    const text = [`${result.outcome}: ${result.reason}`, this.#summary].filter(Boolean).join('\n\n');
    return reply(text, result.exitCode !== 0);
  }

  #hear(event: AgentEvent): void {
    const caller = this.#caller;
    if (event.type === 'fix.phase') caller?.onProgress(`${event.phase}: ${event.detail}`);
    if (event.type === 'tool.started') caller?.onProgress(event.name);
    if (event.type === 'fix.summary')
      this.#summary = event.diff.length > MAX_DIFF ? event.markdown : `${event.markdown}\n\n${event.diff}`.trim();
    if (event.type !== 'permission.requested') return;
    void caller
      ?.ask?.(event)
      .catch((): Answer => ({ allow: false, reason: 'The question was not answered.' }))
      .then((answer) => this.#session.send({ type: 'permission.answer', id: event.id, answer }));
  }
}

function whyStopped({ outcome, reason }: ResultEvent): string {
  return outcome === 'blocked'
    ? `${reason}\nNothing was done. The user can allow it in bugbuster's configuration.`
    : reason;
}
