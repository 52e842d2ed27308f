import { lstatOrNothing, parentOf, type RawPath } from '../base/raw-path.ts';
import type { Protections } from './protections.ts';
import type { Survey } from './survey.ts';
import { type TakenBack, takeBack } from './take-back.ts';
import { type Author, HEARTBEAT_MS, type TurnName } from './undo/journal.ts';
import type { Snapshot } from './undo/snapshot.ts';
import type { Change } from './undo/state.ts';
import type { UndoStore } from './undo/store.ts';

interface Options {
  store: UndoStore;
  snapshot: Snapshot;
  survey: Survey;
  protections: Protections;
  writable: readonly RawPath[];
  quota: number;
  /** Whether background jobs are running, and so may change files between tool calls. */
  isBusy(): boolean;
  onTakenBack(taken: TakenBack): void;
  /** The turn that is under way. It enters the journal with its first change. */
  turn(): TurnName | undefined;
}

interface OpenTurn extends Author {
  ranCommands: boolean;
  uncovered: Set<RawPath>;
}

/** Records what each tool changes, as part of the turn that is under way. */
export class Recorder {
  readonly #options: Options;
  #turn?: OpenTurn;
  #baseline?: Promise<void>;
  #hasBaseline = false;
  /** Open from a command's start until it, and every background job, has ended. */
  #window?: { id: number; heartbeat: NodeJS.Timeout };
  #approved: readonly RawPath[] = [];

  constructor(options: Options) {
    this.#options = options;
  }

  get hasBaseline(): boolean {
    return this.#hasBaseline;
  }

  /** Brings the store up to date with the project, once. It also finds what a killed process had changed. */
  baseline(): Promise<void> {
    this.#baseline ??= this.#takeBaseline().catch((error: unknown) => {
      this.#baseline = undefined;
      throw error;
    });
    return this.#baseline;
  }

  /** Starts a new stage, to which the turn can be rolled back. */
  async checkpoint(): Promise<Author> {
    await this.catchUp();
    this.#closeWindow();
    const turn = this.#openTurn();
    turn.stage++;
    if (this.#options.isBusy()) this.#openWindow();
    return { turn: turn.turn, stage: turn.stage };
  }

  /** A file tool names what it writes, so it need not wait for the baseline. */
  async trackWrite<T>(paths: readonly RawPath[], write: () => Promise<T> | T): Promise<[T, Change[]]> {
    const { store, snapshot } = this.#options;
    const author = this.#openTurn();
    const scope = paths.flatMap(withMissingFolders);
    const window = store.db.transaction(() => {
      snapshot.syncPaths(scope);
      return snapshot.journal.openWindow(author, scope);
    });
    const changes: Change[] = [];
    try {
      return [await write(), changes];
    } finally {
      store.db.transaction(() => {
        changes.push(...snapshot.syncPaths(scope, () => author));
        snapshot.journal.dropWindow(window);
      });
    }
  }

  /** `pause` runs its argument while background jobs stand still. */
  async trackCommand<T>(
    approved: readonly RawPath[],
    command: () => Promise<T> | T,
    pause: <R>(work: () => Promise<R>) => Promise<R>,
  ): Promise<[T, Change[]]> {
    await this.baseline();
    await pause(() => this.#sync());
    this.#openWindow();
    this.#approved = approved;
    const changes: Change[] = [];
    try {
      return [await command(), changes];
    } finally {
      for (const change of await pause(() => this.#sync())) changes.push(change);
      this.#approved = [];
    }
  }

  /** Takes in whatever changed since the last tool, where that is cheap or a background job may be the cause. */
  async settle(): Promise<void> {
    const needed = this.#window !== undefined || this.#options.snapshot.watching;
    if (this.#hasBaseline && needed) await this.#sync();
  }

  /** Takes in what the user did between turns. */
  async catchUpWithUser(): Promise<void> {
    if (this.#hasBaseline) await this.#sync();
  }

  /** Call before background jobs that were paused between turns go on. */
  resume(): void {
    if (this.#options.isBusy()) this.#openWindow();
  }

  /** Also finds what no watch reports. Background jobs must stand still. */
  async catchUp(): Promise<void> {
    const { snapshot } = this.#options;
    await this.settle();
    if (this.#turn?.ranCommands && snapshot.watching) this.#takeBack(await snapshot.scan(), this.#turn);
  }

  /** Gives all of the turn's changes. Background jobs must stand still until `resume`. */
  async endTurn(): Promise<Change[]> {
    const { snapshot, quota } = this.#options;
    if (!this.#turn) return [];
    const { turn } = this.#turn;
    try {
      await this.catchUp();
      this.#closeWindow();
      const changes = snapshot.journal.changesOf(turn);
      snapshot.journal.endTurn(turn);
      snapshot.journal.enforceQuota(quota);
      return changes;
    } finally {
      clearInterval(this.#window?.heartbeat);
      this.#turn = undefined;
    }
  }

  #openTurn(): OpenTurn {
    if (this.#turn) return this.#turn;
    const named = this.#options.turn();
    if (!named) throw new Error('a tool may change files only within a turn');
    const turn = this.#options.snapshot.journal.beginTurn(named);
    this.#turn = { turn, stage: 0, ranCommands: false, uncovered: new Set() };
    return this.#turn;
  }

  async #takeBaseline(): Promise<void> {
    const { journal } = this.#options.snapshot;
    const abandoned = journal.abandoned();
    const killed = journal.killedCommand();
    const found = await this.#options.snapshot.scan();
    this.#takeBack(found, killed);
    for (const turn of abandoned) journal.endTurn(turn);
    this.#hasBaseline = true;
  }

  async #sync(): Promise<Change[]> {
    const { snapshot, survey, isBusy } = this.#options;
    if (!this.#window) {
      // Another process's command may be running, and that process will no longer find what is taken in here.
      this.#takeBack(await snapshot.sync());
      return [];
    }
    const busy = isBusy();
    survey.afterCommand = true;
    try {
      const changes = await snapshot.sync();
      this.#takeBack(changes);
      // A window outlasts its turn where a full disk kept that from ending well.
      if (this.#turn) this.#noteUncovered();
      if (!busy) this.#closeWindow();
      return changes;
    } finally {
      survey.afterCommand = false;
    }
  }

  #takeBack(changes: readonly Change[], author?: Author): void {
    if (changes.length === 0) return;
    const takenBack = takeBack(changes, { ...this.#options, approved: this.#approved });
    if (!takenBack) return;
    this.#options.snapshot.syncPaths(takenBack.paths, author && (() => author));
    for (const path of takenBack.paths) this.#options.survey.revisit(path);
    this.#options.onTakenBack(takenBack);
  }

  #openWindow(): void {
    const { snapshot, writable } = this.#options;
    const turn = this.#openTurn();
    turn.ranCommands = true;
    this.#noteUncovered();
    if (this.#window) return;
    const id = snapshot.journal.openWindow(turn, writable);
    const beat = (): void => {
      try {
        snapshot.journal.touchWindow(id, true);
      } catch {
        // The command may have filled the disk. That is reported when it ends.
      }
    };
    this.#window = { id, heartbeat: setInterval(beat, HEARTBEAT_MS).unref() };
  }

  #closeWindow(): void {
    if (!this.#window) return;
    clearInterval(this.#window.heartbeat);
    this.#options.snapshot.journal.touchWindow(this.#window.id, false);
    this.#window = undefined;
    const { store, snapshot, quota } = this.#options;
    if (store.blobs.added > quota / 16) snapshot.journal.enforceQuota(quota);
  }

  #noteUncovered(): void {
    const { turn, uncovered } = this.#openTurn();
    const known = uncovered.size;
    for (const [path, note] of this.#options.survey.notes) if (note === 'rebuildable') uncovered.add(path);
    if (uncovered.size > known) this.#options.snapshot.journal.setUncovered(turn, [...uncovered]);
  }
}

function withMissingFolders(path: RawPath): RawPath[] {
  return lstatOrNothing(parentOf(path)) ? [path] : [...withMissingFolders(parentOf(path)), path];
}
