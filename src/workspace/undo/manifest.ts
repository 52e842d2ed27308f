import { readlinkSync, type Stats } from 'node:fs';
import { codeOf } from '../../base/errors.ts';
import { childOf, forFs, lstatOrNothing, nameOf, parentOf, type RawPath } from '../../base/raw-path.ts';
import { type Listing, statAll } from '../folder-listing.ts';
import { type Contents, contentsOf, readContents, SMALL_BYTES } from './contents.ts';
import type { Look } from './look.ts';
import { fingerprintOf, isRacy, stampOf } from './stamps.ts';
import { type Change, isFile, isFolder, isSame, isUncopied, NOTHING, type State } from './state.ts';
import type { UndoStore } from './store.ts';

interface Entry extends State {
  name: string;
  size: number;
  stamp: string;
  /** The row of its own copy, where it has one: see `Blobs.setAside`. */
  aside: number | null;
}

/** Contents that were read ahead, and hold while their file has this stamp. */
type Stamped = Contents & { stamp: string };

export interface Limits {
  quota: number;
  /** For large files, and again for git-ignored small ones. */
  copyBudget: number;
  isIgnored(path: RawPath): boolean;
}

/** Told of each difference that an update finds, with the time at which the file last changed. Says whether it kept it. */
export type OnChange = (change: Change, changedAt: number | undefined) => boolean;

const COLUMNS = 'name, mode, blob, size, stamp, aside';
const BELOW = "(folder = ?1 OR (folder > ?1 || '/' AND folder < ?1 || '0'))";
const FOLDERS_BELOW = BELOW.replaceAll('folder', 'path');

/** The project's last known contents. Every update happens inside `updating`. */
export class Manifest {
  readonly #store: UndoStore;
  readonly #limits: Limits;
  #totals = { small: 0, large: 0 };
  #onChange: OnChange = () => false;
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

  /**
   * Reads one path again, and a small file whatever its times say. With `force` it is copied whatever the budget says,
   * and can then be read by its id.
   */
  updatePath(path: RawPath, force = false): void {
    const [entry, stats] = [this.#entry(path), lstatOrNothing(path)];
    if (stats?.isFile() && stats.size > SMALL_BYTES && isCurrent(entry, stats)) return;
    this.#update(path, entry, stats, force);
    this.#store.db.run('DELETE FROM folders WHERE path = ?', parentOf(path));
  }

  /** The fingerprints of `tops` and of the folders below them. A folder that still has its own is as it was recorded. */
  fingerprints(tops: readonly RawPath[]): Map<RawPath, string> {
    const query = `SELECT json_group_array(json_array(path, fingerprint)) AS pairs FROM folders WHERE ${FOLDERS_BELOW}`;
    return new Map(tops.flatMap((top) => JSON.parse(this.#store.db.get<{ pairs: string }>(query, top)?.pairs ?? '[]')));
  }

  /** The look for a folder with no fingerprint. */
  lookFor(listing: Listing): Look {
    const { db } = this.#store;
    const { folder } = listing;
    const isNew = !db.get('SELECT 1 FROM entries WHERE folder = ? LIMIT 1', folder);
    return { ...listing, isNew: isNew && this.#fits(childOf(folder, 'any'), SMALL_BYTES) };
  }

  /** Compares one folder's entries by their times, and reads those that differ. */
  updateFolder(listing: Listing, ahead: ReadonlyMap<string, Stamped>): void {
    const { db } = this.#store;
    const { folder } = listing;
    const { names, found } = statAll(listing);
    const fingerprint = fingerprintOf(listing.names, found);
    if (db.get('SELECT 1 FROM folders WHERE path = ? AND fingerprint = ?', folder, fingerprint)) return;

    const entries = db.all<Entry>(`SELECT ${COLUMNS} FROM entries WHERE folder = ?`, folder);
    const known = new Map(entries.map((entry) => [entry.name, entry]));
    let settled = true;
    for (const [index, name] of names.entries()) {
      const [entry, stats] = [known.get(name), found[index]];
      known.delete(name);
      if (stats && isCurrent(entry, stats)) continue;
      settled = this.#update(childOf(folder, name), entry, stats, false, ahead.get(name)) && settled;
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
  #update(path: RawPath, entry: Entry | undefined, stats: Stats | undefined, force: boolean, ahead?: Stamped): boolean {
    const { db, blobs } = this.#store;
    const before = entry ? { mode: entry.mode, blob: entry.blob } : NOTHING;
    if (entry) this.#count(entry, -entry.size);
    const stamp = stats ? stampOf(stats) : '';
    // Judged before the file is read, which may take long.
    const racy = stats && isRacy(stats);
    const [after, contents] = stats
      ? this.#read(path, stats, force, ahead?.stamp === stamp ? ahead : entry)
      : [NOTHING];
    if (isFolder(before) && !isFolder(after)) this.#dropBelow(path);
    // Contents that only now fit the budget, or no longer do, have not changed.
    const onlyCopied = stats && entry?.stamp === stamp && isUncopied(before) !== isUncopied(after);
    const isKept = !isSame(before, after) && !onlyCopied && this.#onChange({ path, before, after }, stats?.ctimeMs);
    if (entry) this.#release(entry, isKept);

    if (!stats || after.mode === 0) {
      if (entry) db.run('DELETE FROM entries WHERE folder = ? AND name = ?', parentOf(path), nameOf(path));
      return true;
    }
    const aside = contents && !isKept && !force ? blobs.setAside(contents) : null;
    if (contents && aside === null) blobs.add(contents);
    const trusted = isFolder(after) || isUncopied(after) || !racy;
    const links = isFile(after) ? stats.nlink : 1;
    const values = [after.mode, after.blob, stats.size, stats.ino, links, trusted ? stamp : '', aside];
    db.run(
      'INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)',
      parentOf(path),
      nameOf(path),
      ...values,
    );
    this.#count({ ...after, size: stats.size }, stats.size);
    return trusted && !isUncopied(after);
  }

  /** An entry's own copy goes with it, unless a change that was kept has now named it by its id. */
  #release({ aside, blob }: Entry, isKept: boolean): void {
    if (aside !== null) this.#store.blobs.release(aside, isKept ? blob : null);
  }

  #dropBelow(folder: RawPath): void {
    const { db } = this.#store;
    const query = `SELECT folder || '/' || name AS path, ${COLUMNS} FROM entries WHERE ${BELOW}`;
    for (const entry of db.all<Entry & { path: RawPath }>(query, folder)) {
      const change = { path: entry.path, before: { mode: entry.mode, blob: entry.blob }, after: NOTHING };
      this.#count(entry, -entry.size);
      this.#release(entry, this.#onChange(change, undefined));
    }
    db.run(`DELETE FROM entries WHERE ${BELOW}`, folder);
    db.run(`DELETE FROM folders WHERE ${FOLDERS_BELOW}`, folder);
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

  /** Large contents are in the store once this returns. Small ones are only lent, until the next call. */
  #read(path: RawPath, stats: Stats, force: boolean, known: Contents | Entry | undefined): [State, Contents?] {
    const { mode } = stats;
    const uncopied = (): [State] => [{ mode, blob: `?${stats.size},${stats.mtimeMs},${stats.ino}` }];
    const small = (contents: Contents): [State, Contents] => [{ mode, blob: contents.id }, contents];
    if (stats.isDirectory()) return [{ mode, blob: null }];
    try {
      if (stats.isSymbolicLink()) return small(contentsOf(readlinkSync(forFs(path), 'buffer')));
      if (!stats.isFile()) return [NOTHING];
      if (!force && !this.#fits(path, stats.size)) return uncopied();
      if (known && 'bytes' in known) return small(known);
      this.#buffer ??= Buffer.allocUnsafe(SMALL_BYTES + 1);
      // A file may have grown large since it was looked at.
      const contents = stats.size <= SMALL_BYTES ? readContents(path, this.#buffer) : undefined;
      if (contents) return small(contents);
      // One that was only too new to be trusted is most likely as it was.
      const likely = known?.stamp === '' && known.size === stats.size ? known.blob : null;
      return [{ mode, blob: this.#store.blobs.addLargeFile(forFs(path), likely) }];
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (code === 'ENOENT' || code === 'ENOTDIR') return [NOTHING];
      if (['EACCES', 'EPERM', 'ELOOP', 'EINVAL', 'EISDIR', 'EAGAIN'].includes(code)) return uncopied();
      throw error;
    }
  }
}

function isCurrent(entry: Entry | undefined, stats: Stats): boolean {
  return entry?.stamp === stampOf(stats) && !isUncopied(entry);
}
