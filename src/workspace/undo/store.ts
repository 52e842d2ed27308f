import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../../base/database.ts';
import { digest } from '../../base/digest.ts';
import type { RawPath } from '../../base/raw-path.ts';
import { Blobs } from './blobs.ts';

/** Paths are raw and absolute. `mode` is `st_mode`, type included, and 0 in a change means that nothing was there. */
const VERSION_1 = `
CREATE TABLE blobs (id TEXT NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE entries (
  folder TEXT NOT NULL, name TEXT NOT NULL, mode INTEGER NOT NULL, blob TEXT, size INTEGER NOT NULL,
  inode REAL NOT NULL, links INTEGER NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE INDEX entries_exposed ON entries (links) WHERE blob LIKE '?%' OR links > 1;
CREATE TABLE folders (path TEXT PRIMARY KEY, fingerprint TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE totals (small INTEGER NOT NULL, large INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0);
CREATE TABLE turns (
  id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, number INTEGER NOT NULL, task TEXT NOT NULL, owner TEXT,
  position INTEGER NOT NULL, undone INTEGER, uncovered TEXT NOT NULL
);
CREATE TABLE changes (
  id INTEGER PRIMARY KEY, turn INTEGER NOT NULL, stage INTEGER NOT NULL, path TEXT NOT NULL,
  before_mode INTEGER NOT NULL, before_blob TEXT, after_mode INTEGER NOT NULL, after_blob TEXT
);
CREATE INDEX changes_by_path ON changes (turn, path);
CREATE TABLE windows (
  id INTEGER PRIMARY KEY, turn INTEGER NOT NULL, stage INTEGER NOT NULL, owner TEXT NOT NULL,
  opened REAL NOT NULL, seen REAL NOT NULL, open INTEGER NOT NULL, scope TEXT NOT NULL
);
CREATE INDEX windows_open ON windows (open) WHERE open;
CREATE TABLE hidden (path TEXT PRIMARY KEY, inode REAL NOT NULL) WITHOUT ROWID`;

const VERSION_2 = `
CREATE TABLE aside (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
ALTER TABLE entries ADD COLUMN aside INTEGER`;

export function openStoreDatabase(folder: string): Database {
  return new Database(join(folder, 'store.db'), [VERSION_1, VERSION_2]);
}

export interface Hidden {
  path: RawPath;
  inode: number;
}

export function storeFolder(home: string, root: string): string {
  return join(home, 'undo', digest(root).slice(0, 24));
}

/** One project's undo store: its last known contents, and the changes of each turn. It lies outside the project. */
export class UndoStore {
  readonly folder: string;
  readonly db: Database;
  readonly blobs: Blobs;

  constructor(home: string, root: string) {
    this.folder = storeFolder(home, root);
    mkdirSync(join(this.folder, 'large'), { recursive: true, mode: 0o700 });
    this.db = openStoreDatabase(this.folder);
    this.blobs = new Blobs(this.db, join(this.folder, 'large'));
  }

  /** The secret files that commands were last kept from. */
  hidden(): Hidden[] {
    return this.db.all<Hidden>('SELECT path, inode FROM hidden');
  }

  setHidden(hidden: readonly Hidden[]): void {
    this.db.transaction(() => {
      this.db.run('DELETE FROM hidden');
      for (const { path, inode } of hidden) this.db.run('INSERT INTO hidden VALUES (?, ?)', path, inode);
    });
  }
}
