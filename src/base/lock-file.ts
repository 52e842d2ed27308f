import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { codeOf, ifExists } from './errors.ts';
import { isRunning, processIdentity } from './process-identity.ts';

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
