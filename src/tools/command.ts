import type { Effect } from '../protocol/effects.ts';
import type { Job } from '../sandbox/backend.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { OutputCapture } from './output-capture.ts';
import type { Permit, ToolResult } from './tool.ts';

/** What the tools that run commands are built from. */
export interface CommandContext {
  sandbox: Sandbox;
  redactor: Redactor;
  cwd: string;
}

const MAX_OUTPUT = 32_000;
/** Live output is for a person to glance at. Past this much, the rest waits for the result. */
const MAX_LIVE_BYTES = 256 * 1024;

export async function commandEffect({ sandbox }: CommandContext, text: string): Promise<Effect> {
  return { kind: 'command', text, uncontained: await sandbox.problem() };
}

/** Runs one job to its end or its timeout, and words the result for the model. */
export async function runCommand(
  { sandbox, redactor }: CommandContext,
  job: Job,
  seconds: number,
  permit: Permit,
): Promise<ToolResult> {
  const capture = new OutputCapture(Math.min(permit.outputLimit, MAX_OUTPUT));
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let live = 0;
  const onOutput = (chunk: Buffer): void => {
    capture.add(chunk);
    decoder ??= new TextDecoder();
    if (live < MAX_LIVE_BYTES) permit.onOutput(decoder.decode(chunk, { stream: true }));
    live += chunk.length;
  };

  const stopper = new AbortController();
  const stop = (): void => stopper.abort();
  const timer = setTimeout(stop, seconds * 1000);
  permit.signal.throwIfAborted();
  permit.signal.addEventListener('abort', stop);
  const { code, leftovers } = await sandbox.run(job, permit, onOutput, stopper.signal).finally(() => {
    clearTimeout(timer);
    permit.signal.removeEventListener('abort', stop);
  });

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
  ];
  const output = [capture.text(redactor).replace(/\n$/, ''), ...notes].filter(Boolean).join('\n');
  return { output: output || '[No output]', failed: code !== 0 || stopper.signal.aborted, exitCode: code, timedOut };
}
