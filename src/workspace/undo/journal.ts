import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Database } from '../../base/database.ts';
import { isInside } from '../../base/is-inside.ts';
import { isRunning, processIdentity } from '../../base/process-identity.ts';
import type { RawPath } from '../../base/raw-path.ts';
import { lstatOrNothing } from '../../base/raw-path.ts';
import { type Change, isSame } from './state.ts';
import type { UndoStore } from './store.ts';

/** Whose a change is. A turn's stages are the points to which it can be rolled back while it runs. */
export interface Author {
  turn: number;
  stage: number;
}

export type Attribution = (change: Change, changedAt: number | undefined) => Author | undefined;

/** A turn, as its conversation knows it. */
export interface TurnName {
  session: string;
  number: number;
  task: string;
}

export interface Turn extends TurnName {
  id: number;
  /** The start of the prompt, as JSON. */
  task: string;
  /** The process, while the turn is under way. */
  owner: string | null;
  /** The rebuildable folders that its commands could change with no record, as a JSON list. */
  uncovered: string;
}

interface Window extends Author {
  id: number;
  owner: string;
  opened: number;
  seen: number;
  open: number;
  /** The paths that the tool could change, as a JSON list. */
  scope: string;
}

interface ChangeRow {
  id: number;
  stage: number;
  path: RawPath;
  before_mode: number;
  before_blob: string | null;
  after_mode: number;
  after_blob: string | null;
}

export const HEARTBEAT_MS = 500;
/** File times run up to a clock tick behind. */
const TICK_MS = 10;
const SWEEP_AFTER_BYTES = 256 * 1024 * 1024;
const WITH_CHANGES = 'EXISTS (SELECT 1 FROM changes WHERE turn = turns.id)';
const NEXT_POSITION = '(SELECT coalesce(max(position), 0) + 1 FROM turns)';

const toChange = (row: ChangeRow): Change => ({
  path: row.path,
  before: { mode: row.before_mode, blob: row.before_blob },
  after: { mode: row.after_mode, blob: row.after_blob },
});

/**
 * The changes that each turn made, and the windows of time in which its tools ran. The windows are on disk so that
 * another process, or the next one after a kill, can tell the agent's changes from the user's.
 */
export class Journal {
  readonly #store: UndoStore;
  readonly #db: Database;
  readonly #self = processIdentity();

  constructor(store: UndoStore) {
    this.#store = store;
    this.#db = store.db;
  }

  beginTurn({ session, number, task }: TurnName): number {
    const values = [session, number, JSON.stringify(task.slice(0, 200)), this.#self];
    return this.#db.run(`INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ${NEXT_POSITION}, NULL, '[]')`, ...values);
  }

  setUncovered(turn: number, folders: readonly RawPath[]): void {
    this.#db.run('UPDATE turns SET uncovered = ? WHERE id = ?', JSON.stringify(folders), turn);
  }

  endTurn(turn: number): void {
    this.#db.transaction(() => {
      this.#db.run('DELETE FROM windows WHERE turn = ?', turn);
      this.#db.run('UPDATE turns SET owner = NULL WHERE id = ?', turn);
      this.#db.run(`DELETE FROM turns WHERE id = ? AND NOT ${WITH_CHANGES}`, turn);
    });
  }

  /** The manifest must be up to date for all of `scope`, so that any difference found there is a new one. */
  openWindow({ turn, stage }: Author, scope: readonly RawPath[]): number {
    const values = [turn, stage, this.#self, Date.now(), JSON.stringify(scope)];
    return this.#db.run('INSERT INTO windows VALUES (NULL, ?1, ?2, ?3, ?4, ?4, 1, ?5)', ...values);
  }

  touchWindow(id: number, open: boolean): void {
    this.#db.run('UPDATE windows SET seen = ?, open = ? WHERE id = ?', Date.now(), Number(open), id);
  }

  dropWindow(id: number): void {
    this.#db.run('DELETE FROM windows WHERE id = ?', id);
  }

  /**
   * Names the author of a change; `undefined` is the user. `unseen` says that no watch reported it, as with a write
   * through `mmap`, so that it may date from a window that has closed.
   */
  attribution(unseen: boolean): Attribution {
    let windows: (Window & { paths: RawPath[]; running: boolean })[] | undefined;
    return ({ path }, changedAt) => {
      windows ??= this.#db
        .all<Window>(`SELECT * FROM windows ${unseen ? '' : 'WHERE open'} ORDER BY owner = ?, open, id`, this.#self)
        .map((row) => ({ ...row, paths: JSON.parse(row.scope), running: row.open > 0 && isRunning(row.owner) }));
      const possible = windows.filter(({ paths, running, open, opened, seen }) => {
        if (!paths.some((scope) => isInside(scope, path))) return false;
        // When a file went is not known. Bringing one back loses nothing, so a killed command takes the blame.
        if (running || changedAt === undefined) return open > 0;
        // A file keeps its times when its folder is moved, so a killed command may also have brought older ones.
        return open ? changedAt <= seen + 2 * HEARTBEAT_MS : changedAt >= opened - TICK_MS && changedAt <= seen;
      });
      if (possible.length < 2) return possible[0];
      // With two agents at work, a file that is split between their turns could be undone in neither.
      const hasChanged = ({ turn }: Window): unknown =>
        this.#db.get('SELECT 1 FROM changes WHERE turn = ? AND path = ?', turn, path);
      const running = possible.filter((window) => window.running);
      return running.find(({ paths }) => paths.includes(path)) ?? running.find(hasChanged) ?? possible.at(-1);
    };
  }

  /** The turns of killed processes. End them once a whole scan has found what they changed. */
  abandoned(): number[] {
    const turns = this.#db.all<Turn>('SELECT * FROM turns WHERE owner NOTNULL');
    return turns.filter(({ owner }) => !isRunning(owner ?? '')).map(({ id }) => id);
  }

  /** The author of a command that was running when its process was killed, if there is one. */
  killedCommand(): Author | undefined {
    const windows = this.#db.all<Window>('SELECT * FROM windows WHERE open');
    // A file tool's window is only as wide as its file, and what that tool wrote had passed the gate.
    const isCommand = ({ scope }: Window): boolean => lstatOrNothing(JSON.parse(scope).at(-1))?.isDirectory() ?? false;
    return windows.find((window) => !isRunning(window.owner) && isCommand(window));
  }

  /** Joins a change to the last one of its path, unless the user or a new stage came between them. */
  record({ turn, stage }: Author, { path, before, after }: Change): void {
    const last = this.#db.get<ChangeRow>(
      'SELECT * FROM changes WHERE turn = ? AND path = ? ORDER BY id DESC LIMIT 1',
      turn,
      path,
    );
    if (last?.stage !== stage || !isSame(toChange(last).after, before)) {
      const values = [turn, stage, path, before.mode, before.blob, after.mode, after.blob];
      this.#db.run('INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)', ...values);
    } else if (isSame(toChange(last).before, after)) {
      this.#db.run('DELETE FROM changes WHERE id = ?', last.id);
    } else {
      this.#db.run('UPDATE changes SET after_mode = ?, after_blob = ? WHERE id = ?', after.mode, after.blob, last.id);
    }
  }

  /** Gives changes the contents that were left uncopied until now. */
  replaceBlob(path: RawPath, from: string, to: string | null): void {
    for (const column of ['before_blob', 'after_blob']) {
      this.#db.run(`UPDATE changes SET ${column} = ? WHERE path = ? AND ${column} = ?`, to, path, from);
    }
  }

  changesOf(turn: number, fromStage = 0): Change[] {
    const query = 'SELECT * FROM changes WHERE turn = ? AND stage >= ? ORDER BY id';
    return this.#db.all<ChangeRow>(query, turn, fromStage).map(toChange);
  }

  /** The turns that stand and changed something, oldest first. */
  standing(): Turn[] {
    return this.#db.all<Turn>(`SELECT * FROM turns WHERE undone ISNULL AND ${WITH_CHANGES} ORDER BY position`);
  }

  /** The turns that the last undo reverted, in the project or in one conversation, oldest first. */
  lastUndone(session: string | undefined): Turn[] {
    const last = 'SELECT max(undone) FROM turns WHERE session = coalesce(?, session)';
    return this.#db.all<Turn>(`SELECT * FROM turns WHERE undone = (${last}) ORDER BY position`, session ?? null);
  }

  markUndone(turns: readonly number[]): void {
    const group = this.#db.get<{ next: number }>('SELECT coalesce(max(undone), 0) + 1 AS next FROM turns')?.next ?? 1;
    for (const turn of turns) this.#db.run('UPDATE turns SET undone = ? WHERE id = ?', group, turn);
  }

  markRedone(turns: readonly number[]): void {
    for (const turn of turns)
      this.#db.run(`UPDATE turns SET undone = NULL, position = ${NEXT_POSITION} WHERE id = ?`, turn);
  }

  forget({ turn, stage }: Author): void {
    this.#db.run('DELETE FROM changes WHERE turn = ? AND stage >= ?', turn, stage);
  }

  /** Moves a turn's later stages into an undone turn of their own, which `redo` can bring back. */
  splitOff({ turn, stage }: Author, only?: ReadonlySet<RawPath>): void {
    if (this.changesOf(turn, stage).length === 0) return;
    const copy = `INSERT INTO turns SELECT NULL, session, number, task, NULL, ${NEXT_POSITION}, NULL, uncovered FROM turns WHERE id = ?`;
    const undone = this.#db.run(copy, turn);
    const move = 'UPDATE changes SET turn = ? WHERE turn = ? AND stage >= ?';
    if (only) for (const path of only) this.#db.run(`${move} AND path = ?`, undone, turn, stage, path);
    else this.#db.run(move, undone, turn, stage);
    this.markUndone([undone]);
  }

  /** Forgets the oldest turns until the store fits its quota. The latest turn, and any under way, always stay. */
  enforceQuota(quota: number): void {
    const { blobs, folder } = this.#store;
    const sizeOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
    const fits = (): boolean => sizeOf('store.db') + sizeOf('store.db-wal') + blobs.largeBytes() <= quota;
    if (blobs.added < SWEEP_AFTER_BYTES && fits()) return;
    this.evict([]);
    for (let count = 1; !fits(); count *= 2) {
      const oldest = this.evictable().slice(0, count);
      if (oldest.length === 0) return;
      this.evict(oldest);
    }
  }

  /** Every turn but the latest and those under way, oldest first. */
  evictable(): number[] {
    const query = `SELECT id FROM turns WHERE owner ISNULL
      AND position < (SELECT max(position) FROM turns WHERE ${WITH_CHANGES})
      AND position IS NOT (SELECT max(position) FROM turns WHERE undone ISNULL AND ${WITH_CHANGES}) ORDER BY position`;
    return this.#db.all<Turn>(query).map(({ id }) => id);
  }

  /** Forgets those of these turns that are still evictable, and frees the space of contents that nothing needs. */
  evict(turns: readonly number[]): void {
    this.#db.transaction(() => {
      const evictable = new Set(this.evictable());
      for (const id of turns.filter((turn) => evictable.has(turn))) {
        this.#db.run('DELETE FROM changes WHERE turn = ?', id);
        this.#db.run('DELETE FROM turns WHERE id = ?', id);
      }
    });
    this.#db.transaction(() => this.#store.blobs.sweep());
    this.#db.exec('PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** Whether a living process has a turn under way. */
  isInUse(): boolean {
    return this.#db
      .all<Turn>('SELECT owner FROM turns WHERE owner NOTNULL')
      .some(({ owner }) => isRunning(owner ?? ''));
  }
}
