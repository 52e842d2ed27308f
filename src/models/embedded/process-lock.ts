import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.ts';

export type Release = () => void;

const RETRY_MS = 100;

/**
 * Takes a lock that is shared between processes, or gives `undefined` where another holds it. Node has no `flock`, so
 * this borrows SQLite's: the kernel drops it when its holder dies, and there is never a stale one to guess about.
 * Others wait for these locks, and their holder may be in another container, so `lock-file.ts` would not do.
 */
export async function tryKernelLock(home: string, name: string): Promise<Release | undefined> {
  const { DatabaseSync } = await import('../../base/sqlite.ts');
  const folder = join(home, 'locks');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const database = new DatabaseSync(join(folder, encodeURIComponent(name)));
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => database.close();
  } catch (error) {
    database.close();
    if (messageOf(error).includes('database is locked')) return undefined;
    throw error;
  }
}

/** Runs a job while holding a lock. `onWait` is called once if another process has it first. */
export async function withLock<T>(
  home: string,
  name: string,
  { signal, onWait }: { signal: AbortSignal; onWait: () => void },
  job: () => Promise<T>,
): Promise<T> {
  let release = await tryKernelLock(home, name);
  if (!release) onWait();
  while (!release) {
    await sleep(RETRY_MS);
    signal.throwIfAborted();
    release = await tryKernelLock(home, name);
  }
  try {
    return await job();
  } finally {
    release();
  }
}
