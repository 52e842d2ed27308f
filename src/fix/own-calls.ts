import { randomUUID } from 'node:crypto';
import * as z from 'zod/mini';
import { withoutEscapeCodes } from '../base/escape-codes.ts';
import type { Finished } from '../gate/gate.ts';
import { Stop } from '../protocol/events.ts';
import { commandEffect, runCommand } from '../tools/command.ts';
import type { Plan, Tool } from '../tools/tool.ts';
import type { FixContext } from './context.ts';

export interface OwnCommand {
  /** What the user and the log see. */
  name: string;
  summary: string;
  argv: readonly string[];
  env?: Record<string, string>;
  seconds: number;
}

export interface Ran {
  exitCode: number;
  timedOut: boolean;
  /** Redacted, with only the head and the tail of long output. */
  output: string;
  /** Not redacted, and up to 64 MB: for parsers. */
  whole: string;
}

const MAX_WHOLE_BYTES = 64 * 1024 * 1024;

/** A call that bugbuster makes itself. It passes the same gate as the model's. */
export async function ownCall(
  { agent, signal }: FixContext,
  name: string,
  args: object,
  tools?: readonly Tool[],
): Promise<Finished> {
  const call = { id: `fix_${randomUUID().slice(0, 8)}`, name, arguments: JSON.stringify(args) };
  const finished = await agent.gate.call(call, signal, tools);
  signal.throwIfAborted();
  return finished;
}

/** For a step that `fix` cannot do without, so a refusal ends it. */
async function neededCall(context: FixContext, name: string, plan: () => Promise<Plan> | Plan): Promise<Finished> {
  const finished = await ownCall(context, name, {}, [{ name, description: '', schema: z.object({}), plan }]);
  if (finished.status !== 'refused') return finished;
  throw new Stop('blocked', `fix needs its ${name} step, which was refused: ${finished.output}`);
}

export async function ownCommand(context: FixContext, { name, summary, argv, env, seconds }: OwnCommand): Promise<Ran> {
  const { commands } = context;
  const chunks: Buffer[] = [];
  let bytes = 0;
  const keep = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes <= MAX_WHOLE_BYTES) chunks.push(Buffer.from(chunk));
  };
  const finished = await neededCall(context, name, async () => ({
    summary,
    effects: [await commandEffect(commands, summary)],
    run: (permit) => runCommand(commands, { argv, env, cwd: commands.cwd }, seconds, permit, keep),
  }));
  const { exitCode = 1, timedOut = false, output } = finished;
  return { exitCode, timedOut, output, whole: withoutEscapeCodes(Buffer.concat(chunks).toString()) };
}

/** Reads the project for a prompt. It counts as `read`, so that the user's rule for that tool holds here too. */
export async function ownRead<T>(context: FixContext, summary: string, read: () => Promise<[T, string]>): Promise<T> {
  const found: T[] = [];
  const finished = await neededCall(context, 'read', () => ({
    summary,
    effects: [{ kind: 'read', path: context.commands.cwd }],
    async run() {
      const [value, output] = await read();
      found.push(value);
      return { output };
    },
  }));
  if (found.length === 0) throw new Stop('not_fixed', `The project could not be read: ${finished.output}`);
  return found[0] as T;
}

/** Changes files for a moment, where the gate allows it. */
export async function ownWrite(
  context: FixContext,
  name: string,
  given: readonly string[],
  write: (path: string, index: number) => void,
): Promise<void> {
  const { access } = context.workspace;
  await neededCall(context, name, () => {
    const paths = given.map((path) => access.resolve(path, 'write'));
    return {
      summary: paths.map(access.display).join(', '),
      effects: paths.map((path) => ({ kind: 'write', path })),
      run() {
        paths.forEach(write);
        return { output: 'Added a test that must fail. It is taken out again after one run.' };
      },
    };
  });
}
