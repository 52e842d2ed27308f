import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, ifExists } from '../../base/errors.ts';
import { fromRaw, type RawPath } from '../../base/raw-path.ts';
import { Journal } from './journal.ts';
import { openStoreDatabase, storeFolder, UndoStore } from './store.ts';

export interface StoreReport {
  folder: string;
  root: string;
  /** The turns that the quota could evict. */
  olderTurns: number[];
}

const RECORDED = `SELECT path FROM (SELECT folder AS path FROM entries UNION SELECT path FROM changes)
  ORDER BY length(path) LIMIT 1000`;

export function withJournal<T>(home: string, root: string, work: (journal: Journal) => T): T {
  const store = new UndoStore(home, root);
  try {
    return work(new Journal(store));
  } finally {
    store.db.close();
  }
}

/** A store is named by the digest of its project's path, and that path lies above the files that it records. */
function rootOf(home: string, folder: string): string | undefined {
  const db = openStoreDatabase(folder);
  try {
    for (const { path } of db.all<{ path: RawPath }>(RECORDED)) {
      for (let above = fromRaw(path); above !== dirname(above); above = dirname(above))
        if (storeFolder(home, above) === folder) return above;
    }
    return undefined;
  } finally {
    db.close();
  }
}

/** Every project's store, but for one that cannot be read, is of a newer format, or has a turn under way. */
export function inspectStores(home: string): StoreReport[] {
  const names = ifExists(() => readdirSync(join(home, 'undo'))) ?? [];
  return names.sort().flatMap((name) => {
    const folder = join(home, 'undo', name);
    const root = existsSync(join(folder, 'store.db')) ? attempt(() => rootOf(home, folder)) : undefined;
    if (root === undefined) return [];
    return withJournal(home, root, (journal) =>
      journal.isInUse() ? [] : [{ folder, root, olderTurns: journal.evictable() }],
    );
  });
}
