import { rmSync } from 'node:fs';
import { ConversationStore } from '../../agent/conversation-store.ts';
import { attempt, Failure } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import type { Config } from '../../config/schema.ts';
import { boundsOf } from '../../workspace/project.ts';
import type { Environment } from '../environment.ts';
import { Session } from '../session.ts';

const MAX_STEPS = 40;
const MAX_SECONDS = 900;
const PROMPT = 'Another machine asks the question below about this project. Read what you need, and answer it.';

/** The project alone, with no shell, hook, note, skill or outside tool, whatever its owner's own conversations may use. */
function narrowed({ project, config }: Environment): Config {
  const { agent, tools, security } = config;
  const { readable } = boundsOf(project, config);
  const within = readable.some((folder) => isInside(folder, project.root))
    ? [project.root]
    : readable.filter((folder) => isInside(project.root, folder));
  if (within.length === 0) throw new Failure('tools.allowed_dirs opens nothing of this project.');
  return {
    ...config,
    agent: {
      ...agent,
      permissions: { ...agent.permissions, skill: 'deny' },
      max_steps: Math.min(agent.max_steps, MAX_STEPS),
      max_time: Math.min(agent.max_time, MAX_SECONDS),
    },
    tools: { ...tools, allowed_dirs: within, notes: false },
    security: { ...security, profile: 'strict', allow_secrets: [] },
    hooks: {},
  };
}

/** Answers another machine's question in a conversation that may only read. The answer has been redacted. */
export async function answerQuestion(
  environment: Environment,
  model: string | undefined,
  question: string,
  signal: AbortSignal,
): Promise<string> {
  signal.throwIfAborted();
  const session = new Session(
    { ...environment, config: narrowed(environment) },
    { model, onlyTools: ['read', 'search'] },
  );
  let answer = '';
  session.subscribe((event) => {
    if (event.type === 'model.replied') answer = event.text;
  });
  const interrupt = (): void => session.send({ type: 'interrupt' });
  signal.addEventListener('abort', interrupt);
  try {
    const { outcome, reason } = await session.run({ prompt: PROMPT, input: question, readOnly: true });
    if (outcome !== 'done') throw new Failure(reason);
    return answer;
  } finally {
    signal.removeEventListener('abort', interrupt);
    await session.close();
    // The owner's `--continue` must not resume another machine's words. The audit log keeps the record.
    const stored = attempt(() => new ConversationStore(environment.home, environment.project.root).find(session.id));
    if (stored) rmSync(stored.path);
  }
}
