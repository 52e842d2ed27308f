import type { Config } from '../config/schema.ts';
import type { Effect } from '../protocol/effects.ts';
import { isAllowed } from '../protocol/hosts.ts';
import type { Job } from '../sandbox/backend.ts';
import type { Reach } from '../sandbox/network/network.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { OutputCapture } from './output-capture.ts';
import { type Aftermath, explain } from './shell/explain.ts';
import type { Reading } from './shell/read-command.ts';
import type { Permit, ToolResult } from './tool.ts';

/** What the tools that run commands are built from. */
export interface CommandContext {
  sandbox: Sandbox;
  redactor: Redactor;
  cwd: string;
  /** The user's environment. */
  env: NodeJS.ProcessEnv;
  security: Pick<Config['security'], 'allowed_hosts' | 'blocked_commands'>;
}

const MAX_OUTPUT = 32_000;
/** Live output is for a person to glance at. Past this much, the rest waits for the result. */
const MAX_LIVE_BYTES = 256 * 1024;

export async function commandEffect({ sandbox }: CommandContext, text: string): Promise<Effect> {
  return { kind: 'command', text, uncontained: await sandbox.problem() };
}

/** The shell's parser is loaded with the first command. */
export async function readCommandIn({ cwd, env, security }: CommandContext, text: string): Promise<Reading> {
  const { readCommand } = await import('./shell/read-command.ts');
  return readCommand(text, { cwd, env, blocked: security.blocked_commands });
}

function reachOf({ effects, loopback }: Reading, allowedHosts: readonly string[]): Reach | undefined {
  const uses = effects.filter((effect) => effect.kind === 'network');
  if (uses.length === 0 && !loopback.some((target) => isAllowed(target, allowedHosts))) return undefined;
  const hostsOf = (installs: boolean): string[] => uses.flatMap((use) => (use.installs === installs ? use.hosts : []));
  const registries = hostsOf(true).filter((host) => !hostsOf(false).includes(host));
  return { registries, named: [...loopback, ...uses.flatMap(({ hosts }) => hosts)] };
}

/** Runs one job to its end or its timeout, and words the result for the model. */
export async function runCommand(
  { sandbox, redactor, security }: CommandContext,
  job: Job & Pick<Aftermath, 'reading' | 'canAsk'>,
  seconds: number,
  permit: Permit,
  onRawOutput?: (chunk: Buffer) => void,
): Promise<ToolResult> {
  const capture = new OutputCapture(Math.min(permit.outputLimit, MAX_OUTPUT));
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let live = 0;
  const onOutput = (chunk: Buffer): void => {
    capture.add(chunk);
    onRawOutput?.(chunk);
    decoder ??= new TextDecoder();
    if (live < MAX_LIVE_BYTES) permit.onOutput(decoder.decode(chunk, { stream: true }));
    live += chunk.length;
  };

  const stopper = new AbortController();
  const stop = (): void => stopper.abort();
  const timer = setTimeout(stop, seconds * 1000);
  permit.signal.throwIfAborted();
  permit.signal.addEventListener('abort', stop);
  const grants = { ...permit, reach: job.reading && reachOf(job.reading, security.allowed_hosts) };
  const exit = await sandbox.run(job, grants, onOutput, stopper.signal).finally(() => {
    clearTimeout(timer);
    permit.signal.removeEventListener('abort', stop);
  });

  const { code, leftovers } = exit;
  const text = capture.text(redactor).replace(/\n$/, '');
  const failed = code !== 0 || stopper.signal.aborted;
  const timedOut = stopper.signal.aborted && !permit.signal.aborted;
  const notes = [
    timedOut && `[Timed out after ${seconds} s and was stopped.]`,
    permit.signal.aborted && '[Interrupted.]',
    !stopper.signal.aborted && code !== 0 && `[Exit code ${code}]`,
    sandbox.takeLostJobs() &&
      '[Background jobs were stopped, because secret or read-only files changed. Start them again.]',
    leftovers.length > 0 &&
      `[Still running when the command ended, and now stopped: ${[...new Set(leftovers)].join(', ')}. ` +
        'To keep a process running, start it with background: true.]',
    ...explain({ ...job, output: text, failed, exit, sandbox }),
  ];
  const output = [text, ...notes].filter(Boolean).join('\n');
  return { output: output || '[No output]', failed, exitCode: code, timedOut };
}
