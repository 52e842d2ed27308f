import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { decodeText } from '../../src/base/decode-text.ts';

/** A copy of a project, with a home of its own. */
export interface Place {
  project: string;
  home: string;
}

export interface Finished {
  /** `null` where a signal ended it. */
  exitCode: number | null;
  timedOut: boolean;
  seconds: number;
  output: string;
}

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

export function assertLoopbackOnly(): void {
  const others = Object.keys(networkInterfaces()).filter((name) => name !== 'lo');
  if (others.length === 0) return;
  throw new Error(
    `Agents run unattended, so they start only where loopback is the sole interface; found ${others.join(', ')}. ` +
      'Start the model server and this command in one `unshare --net`, as docs/fix-rate.md shows.',
  );
}

/** Replaces whatever `folder` holds. */
export function freshPlace(folder: string, original: string): Place {
  const place = { project: join(folder, 'project'), home: join(folder, 'home') };
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(place.home, { recursive: true });
  cpSync(original, place.project, { recursive: true, verbatimSymlinks: true });
  return place;
}

/** Runs a program with no variable of ours but PATH, and ends its whole process group after `seconds` at the latest. */
export async function runIn(
  { project, home }: Place,
  [program = '', ...args]: readonly string[],
  seconds: number,
  env: Record<string, string> = {},
): Promise<Finished> {
  const began = performance.now();
  const child = spawn(program, args, {
    cwd: project,
    env: { PATH: process.env.PATH, HOME: home, TERM: 'dumb', LANG: 'C.UTF-8', DO_NOT_TRACK: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const chunks: Buffer[] = [];
  let bytes = 0;
  const keep = (chunk: Buffer): void => {
    chunks.push(chunk);
    bytes += chunk.length;
    while (bytes > MAX_OUTPUT_BYTES) bytes -= chunks.shift()?.length ?? 0;
  };
  child.stdout.on('data', keep);
  child.stderr.on('data', keep);
  await once(child, 'spawn');

  const kill = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // Nothing was left running.
    }
  };
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    kill();
  }, seconds * 1000);
  process.once('exit', kill);
  const closed = new Promise((resolve) => child.once('close', resolve));
  await once(child, 'exit');
  const elapsed = (performance.now() - began) / 1000;
  clearTimeout(timer);
  process.off('exit', kill);
  kill();
  // A process that left the group could hold the pipes open for ever.
  const patience = setTimeout(() => {
    child.stdout.destroy();
    child.stderr.destroy();
  }, 1000);
  await closed;
  clearTimeout(patience);
  return { exitCode: child.exitCode, timedOut, seconds: elapsed, output: decodeText(Buffer.concat(chunks)) };
}

/** Python would trust bytecode of the same size and second as a file that has since changed. */
export function runTests(place: Place, line: string, seconds: number): Promise<Finished> {
  return runIn(place, ['sh', '-c', line], seconds, { PYTHONDONTWRITEBYTECODE: '1' });
}
