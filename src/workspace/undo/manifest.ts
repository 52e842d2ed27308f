import { hash } from 'node:crypto';
import { closeSync, constants, openSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { codeOf } from '../../base/errors.ts';
import { childOf, forFs, nameOf, parentOf, type RawPath } from '../../base/raw-path.ts';
import { type Listing, lstatOrNothing } from '../survey.ts';
import { SMALL_BYTES } from './blobs.ts';
import { type Change, isFile, isFolder, isSame, isUncopied, NOTHING, type State } from './state.ts';
import type { UndoStore } from './store.ts';

interface Entry extends State {
  name: string;
  size: number;
  stamp: string;
}

export interface Limits {
  quota: number;
  /** For large files, and again for git-ignored small ones. */
  copyBudget: number;
  isIgnored(path: RawPath): boolean;
}

/** Told of each difference that an update finds, with the time at which the file last changed. */
export type OnChange = (change: Change, changedAt: number | undefined) => void;

const COLUMNS = 'name, mode, blob, size, stamp';
const BELOW = "(folder = ?1 OR (folder > ?1 || '/' AND folder < ?1 || '0'))";
/** File times are coarse. A file that changed this recently could change again and keep its times. */
const RACY_MS = 20;
const RACY_WHOLE_SECONDS_MS = 2000;

/** The project's last known contents. Every update happens inside `updating`. */
export class Manifest {
  readonly #store: UndoStore;
  readonly #limits: Limits;
  #totals = { small: 0, large: 0 };
  #onChange: OnChange = () => {};
  #buffer?: Buffer;

  constructor(store: UndoStore, limits: Limits) {
    this.#store = store;
    this.#limits = limits;
  }

  /** The largest file that can be covered. */
  get maxFileBytes(): number {
    return Math.min(Math.max(this.#limits.copyBudget, SMALL_BYTES), this.#limits.quota / 2);
  }

  /** One transaction, so that a kill leaves the contents and the changes recorded from them in step. */
  updating<T>(onChange: OnChange, work: () => T): T {
    const { db } = this.#store;
    return db.transaction(() => {
      const before = db.get<{ small: number; large: number }>('SELECT small, large FROM totals') ?? this.#totals;
      this.#totals = { ...before };
      this.#onChange = onChange;
      const result = work();
      const { small, large } = this.#totals;
      if (small !== before.small || large !== before.large)
        db.run('UPDATE totals SET small = ?, large = ?', small, large);
      return result;
    });
  }

  stateOf(path: RawPath): State {
    const entry = this.#entry(path);
    return entry ? { mode: entry.mode, blob: entry.blob } : NOTHING;
  }

  /** Reads one path again, whatever its times say. With `force` it is copied, whatever the budget says. */
  updatePath(path: RawPath, force = false): void {
    this.#update(path, this.#entry(path), lstatOrNothing(path), force);
    this.#store.db.run('DELETE FROM folders WHERE path = ?', parentOf(path));
  }

  /** Compares one folder's entries by their times, and reads those that differ. */
  updateFolder({ folder, names }: Listing): void {
    const { db } = this.#store;
    const found = names.map((name) => lstatOrNothing(childOf(folder, name)));
    const fingerprint = fingerprintOf(names, found);
    if (db.get('SELECT 1 FROM folders WHERE path = ? AND fingerprint = ?', folder, fingerprint)) return;

    const entries = db.all<Entry>(`SELECT ${COLUMNS} FROM entries WHERE folder = ?`, folder);
    const known = new Map(entries.map((entry) => [entry.name, entry]));
    let settled = true;
    for (const [index, name] of names.entries()) {
      const [entry, stats] = [known.get(name), found[index]];
      known.delete(name);
      if (entry && stats && entry.stamp === stampOf(stats) && !isUncopied(entry)) continue;
      settled = this.#update(childOf(folder, name), entry, stats, false) && settled;
    }
    for (const entry of known.values()) this.#update(childOf(folder, entry.name), entry, undefined, false);
    if (settled) db.run('INSERT OR REPLACE INTO folders VALUES (?, ?)', folder, fingerprint);
    else db.run('DELETE FROM folders WHERE path = ?', folder);
  }

  /** The files that a command must not change: those with no copy, and hard links to files outside the project. */
  exposed(): { uncopied: RawPath[]; linked: RawPath[] } {
    const { db } = this.#store;
    const rows = db.all<State & { path: RawPath; inode: number }>(
      "SELECT folder || '/' || name AS path, mode, blob, inode FROM entries INDEXED BY entries_exposed " +
        "WHERE blob LIKE '?%' OR links > 1",
    );
    const linked = rows.filter((row) => !isUncopied(row));
    const inodes = JSON.stringify(linked.map(({ inode }) => inode));
    const query =
      'SELECT inode, count(*) AS count FROM entries WHERE inode IN (SELECT value FROM json_each(?)) GROUP BY 1';
    const counts = linked.length > 0 ? db.all<{ inode: number; count: number }>(query, inodes) : [];
    const inside = new Map(counts.map(({ inode, count }) => [inode, count]));
    return {
      uncopied: rows.filter(isUncopied).map(({ path }) => path),
      linked: linked
        .filter(({ path, inode }) => (lstatOrNothing(path)?.nlink ?? 0) > (inside.get(inode) ?? 0))
        .map(({ path }) => path),
    };
  }

  #entry(path: RawPath): Entry | undefined {
    const query = `SELECT ${COLUMNS} FROM entries WHERE folder = ? AND name = ?`;
    return this.#store.db.get<Entry>(query, parentOf(path), nameOf(path));
  }

  /** Says whether the entry can be trusted by its times from now on. */
  #update(path: RawPath, entry: Entry | undefined, stats: Stats | undefined, force: boolean): boolean {
    const { db } = this.#store;
    const before = entry ? { mode: entry.mode, blob: entry.blob } : NOTHING;
    if (entry) this.#count(entry, -entry.size);
    const after = stats ? this.#read(path, stats, force) : NOTHING;
    if (isFolder(before) && !isFolder(after)) this.#dropBelow(path);
    // Contents that only now fit the budget, or no longer do, have not changed.
    const onlyCopied = stats && entry?.stamp === stampOf(stats) && isUncopied(before) !== isUncopied(after);
    if (!isSame(before, after) && !onlyCopied) this.#onChange({ path, before, after }, stats?.ctimeMs);

    if (!stats || after.mode === 0) {
      if (entry) db.run('DELETE FROM entries WHERE folder = ? AND name = ?', parentOf(path), nameOf(path));
      return true;
    }
    const racy = Date.now() - stats.ctimeMs < (stats.ctimeMs % 1000 === 0 ? RACY_WHOLE_SECONDS_MS : RACY_MS);
    const trusted = isFolder(after) || isUncopied(after) || !racy;
    const links = isFile(after) ? stats.nlink : 1;
    const values = [after.mode, after.blob, stats.size, stats.ino, links, trusted ? stampOf(stats) : ''];
    db.run('INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)', parentOf(path), nameOf(path), ...values);
    this.#count({ ...after, size: stats.size }, stats.size);
    return trusted && !isUncopied(after);
  }

  #dropBelow(folder: RawPath): void {
    const { db } = this.#store;
    const query = `SELECT folder || '/' || name AS path, ${COLUMNS} FROM entries WHERE ${BELOW}`;
    for (const entry of db.all<Entry & { path: RawPath }>(query, folder)) {
      this.#count(entry, -entry.size);
      this.#onChange({ path: entry.path, before: { mode: entry.mode, blob: entry.blob }, after: NOTHING }, undefined);
    }
    db.run(`DELETE FROM entries WHERE ${BELOW}`, folder);
    db.run(`DELETE FROM folders WHERE ${BELOW.replaceAll('folder', 'path')}`, folder);
  }

  #count(entry: State & { size: number }, bytes: number): void {
    if (isFile(entry) && !isUncopied(entry)) this.#totals[entry.size > SMALL_BYTES ? 'large' : 'small'] += bytes;
  }

  /** Half of the quota is for the project as it stands, and the rest for what turns replace. */
  #fits(path: RawPath, size: number): boolean {
    const { small, large } = this.#totals;
    const { quota, copyBudget, isIgnored } = this.#limits;
    if (small + large + size > quota / 2) return false;
    return size > SMALL_BYTES ? large + size <= copyBudget : small + size <= copyBudget || !isIgnored(path);
  }

  #read(path: RawPath, stats: Stats, force: boolean): State {
    const { mode } = stats;
    const { blobs } = this.#store;
    const uncopied = (): State => ({ mode, blob: `?${stats.size},${stats.mtimeMs},${stats.ino}` });
    if (stats.isDirectory()) return { mode, blob: null };
    try {
      if (stats.isSymbolicLink()) return { mode, blob: blobs.add(readlinkSync(forFs(path), 'buffer')) };
      if (!stats.isFile()) return NOTHING;
      if (!force && !this.#fits(path, stats.size)) return uncopied();
      const small = stats.size <= SMALL_BYTES ? this.#readSmall(path) : undefined;
      return { mode, blob: small ? blobs.add(small) : blobs.addLargeFile(forFs(path)) };
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (code === 'ENOENT' || code === 'ENOTDIR') return NOTHING;
      if (['EACCES', 'EPERM', 'ELOOP', 'EINVAL', 'EISDIR', 'EAGAIN'].includes(code)) return uncopied();
      throw error;
    }
  }

  /** `undefined` where the file has grown large since it was looked at. */
  #readSmall(path: RawPath): Buffer | undefined {
    this.#buffer ??= Buffer.allocUnsafe(SMALL_BYTES + 1);
    const fd = openSync(forFs(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      let length = 0;
      for (let got = -1; got !== 0 && length <= SMALL_BYTES; length += got) {
        got = readSync(fd, this.#buffer, length, this.#buffer.length - length, null);
      }
      return length > SMALL_BYTES ? undefined : this.#buffer.subarray(0, length);
    } finally {
      closeSync(fd);
    }
  }
}

/** A folder's own times change with its entries, which have their own stamps. */
function stampOf(stats: Stats): string {
  return stats.isDirectory() ? String(stats.mode) : `${stats.size},${stats.mtimeMs},${stats.ctimeMs},${stats.ino}`;
}

/** One value for a whole folder, so that an unchanged one costs a single look-up. */
function fingerprintOf(names: readonly string[], found: readonly (Stats | undefined)[]): string {
  const numbers = new Float64Array(found.length * 4);
  let at = 0;
  for (const stats of found) {
    if (stats?.isDirectory()) numbers[at] = -stats.mode;
    else if (stats) {
      numbers[at] = stats.size;
      numbers[at + 1] = stats.mtimeMs;
      numbers[at + 2] = stats.ctimeMs;
      numbers[at + 3] = stats.ino;
    }
    at += 4;
  }
  return hash('sha1', Buffer.concat([Buffer.from(numbers.buffer), Buffer.from(names.join('/'), 'latin1')]), 'base64');
}
