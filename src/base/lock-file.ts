import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { codeOf, Failure, ifExists } from './errors.ts';
import { isRunning, processIdentity } from './process-identity.ts';
import { sleepSync } from './sleep-sync.ts';

const PATIENCE_MS = 10_000;

export type Lock = { release(): void } | { heldBy: number };

/**
 * Takes a lock that a killed process does not keep. It is a symlink, so it appears together with its owner's name and
 * leaves no file behind. It goes by process ids, so it does not hold against a process in another container.
 */
export function tryLock(path: string): Lock {
  for (;;) {
    try {
      symlinkSync(processIdentity(), path);
      return { release: () => rmSync(path, { force: true }) };
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    const owner = ifExists(() => readlinkSync(path));
    if (owner === undefined) continue;
    if (isRunning(owner)) return { heldBy: Number.parseInt(owner, 10) };
    // Two processes may both find the lock stale. Only the one that wins this second lock may clear it.
    const clearing = tryLock(`${path}.stale`);
    if ('heldBy' in clearing) return clearing;
    if (ifExists(() => readlinkSync(path)) === owner) rmSync(path, { force: true });
    clearing.release();
  }
}

/** Runs short work under a lock, and waits for another process that holds it. */
export function withLock<T>(path: string, work: () => T): T {
  for (const deadline = Date.now() + PATIENCE_MS; ; sleepSync(1)) {
    const lock = tryLock(path);
    if ('heldBy' in lock) {
      if (Date.now() > deadline)
        throw new Failure(`Process ${lock.heldBy} holds ${path}. Resume or end it, then try again.`);
      continue;
    }
    try {
      return work();
    } finally {
      lock.release();
    }
  }
}
