import { type ChildProcess, spawn } from 'node:child_process';
import { chmodSync, closeSync, mkdirSync, openSync, readFileSync, rmSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ifExists } from '../../base/errors.ts';
import { packageFile } from '../../base/installation.ts';
import { ModelError } from '../wire.ts';
import { connectToHost, runFolder } from './host-protocol.ts';

const POLL_MS = 20;
const START_POLLS = 3000;
const MAX_LOG_BYTES = 1 << 20;
/** The host outlives the command that started it, so it gets what finds and tunes the hardware, and no credential. */
const PASSED_ON = /^(PATH|HOME|TMPDIR|(DY)?LD_LIBRARY_PATH|(BUGBUSTER_ENGINE|CUDA|GGML|VK|OMP)_\w+)$/;

type RecordProgram = (argv: readonly string[]) => void;

export function hostScript(): string {
  return packageFile('dist', 'engine-host.cjs');
}

export function logPath(home: string): string {
  return join(runFolder(home), 'engine.log');
}

/** Names the running host and the way to end it. */
export function howToEndHost(home: string): string {
  const pid = ifExists(() => readFileSync(join(runFolder(home), 'engine.pid'), 'utf8'));
  return `End it${pid ? ` with \`kill -9 ${pid}\`` : ''}, then try again. Its log is ${logPath(home)}.`;
}

function spawnHost(home: string, env: NodeJS.ProcessEnv, record: RecordProgram): ChildProcess {
  const args = [hostScript(), home];
  record([process.execPath, ...args]);
  const folder = runFolder(home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  if ((ifExists(() => statSync(logPath(home)).size) ?? 0) > MAX_LOG_BYTES) rmSync(logPath(home), { force: true });
  const log = openSync(logPath(home), 'a', 0o600);
  try {
    const child = spawn(process.execPath, args, {
      cwd: folder,
      env: Object.fromEntries(Object.entries(env).filter(([name]) => PASSED_ON.test(name))),
      // In a session of its own, Ctrl-C in the terminal cancels the job and leaves the host warm.
      detached: true,
      stdio: ['ignore', log, log],
    });
    // A failed spawn also sets `exitCode`, which is where it is noticed.
    child.on('error', () => {}).unref();
    return child;
  } finally {
    closeSync(log);
  }
}

/** Connects to the home's host, starting one where none listens. */
export async function reachHost(
  home: string,
  env: NodeJS.ProcessEnv,
  record: RecordProgram,
  signal: AbortSignal,
): Promise<Socket> {
  let child: ChildProcess | undefined;
  for (let poll = 0; poll < START_POLLS; poll++) {
    signal.throwIfAborted();
    const socket = await connectToHost(home);
    if (socket) return socket;
    // A host that finds another listening leaves with 0, and that other may have gone since.
    if (!child || child.exitCode === 0) child = spawnHost(home, env, record);
    else if (child.exitCode !== null || child.signalCode !== null) {
      const ending = child.signalCode ?? `exit code ${child.exitCode}`;
      throw new ModelError(`The engine process could not start (${ending}). The reason is in ${logPath(home)}.`);
    }
    await sleep(POLL_MS);
  }
  child?.kill();
  throw new ModelError(`An earlier engine process is still at work, and takes no new requests. ${howToEndHost(home)}`, {
    kind: 'transient',
  });
}
