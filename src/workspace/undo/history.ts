import { Failure } from '../../base/errors.ts';
import { isRunning } from '../../base/process-identity.ts';
import type { RawPath } from '../../base/raw-path.ts';
import { unifiedDiff } from '../text/unified-diff.ts';
import type { Author, Turn } from './journal.ts';
import { planReplay, type ReplayContext } from './replay.ts';
import { restore } from './restore.ts';
import type { Snapshot } from './snapshot.ts';
import { type Change, isFile, isFolder, isLink, isUncopied, netChanges, reversed, type State } from './state.ts';

export interface Rollback {
  /** The start of each turn's prompt. */
  tasks: string[];
  /** Relative to the project. */
  restored: string[];
  /** Whether git's refs, index or stashes were among them. */
  git: boolean;
  /** Files that were changed with level 3 approval, of which there is no copy. */
  lost: string[];
  /** Rebuildable folders, which undo does not cover. */
  uncovered: string[];
}

export interface HistoryContext extends Omit<ReplayContext, 'manifest'> {
  snapshot: Snapshot;
  /** A path relative to the project. */
  display(path: RawPath): string;
}

const MAX_DIFF_BYTES = 16 * 1024 * 1024;
const MAX_LISTED = 20;

/** Shows, reverts and repeats what turns did. The snapshot must be up to date before each call. */
export class History {
  readonly #context: HistoryContext;

  constructor(context: HistoryContext) {
    this.#context = context;
  }

  /** The changes of the last turn that made any. `undefined` where there is none. */
  lastChanges(): Change[] | undefined {
    const { journal } = this.#context.snapshot;
    const turn = journal.standing().at(-1);
    return turn && journal.changesOf(turn.id);
  }

  /** A patch of the files outside git's own folders. */
  diff(changes: readonly Change[]): string {
    const { store, inner, display } = this.#context;
    const bytes = ({ blob }: State): Buffer | undefined => (blob === null ? undefined : store.blobs.read(blob));
    const patches = netChanges(changes).map(({ path, before, after }) => {
      if (inner(path).includes('/.git/') || (before.blob === null && after.blob === null)) return '';
      const name = display(path);
      if (this.#isTooLarge(before) || this.#isTooLarge(after)) return `Large file ${name} differs\n`;
      const modes = isLink(before) || isLink(after) || (isFile(before) && isFile(after) && before.mode !== after.mode);
      const note = modes ? `Mode of ${name}: ${before.mode.toString(8)} -> ${after.mode.toString(8)}\n` : '';
      return note + (before.blob === after.blob ? '' : unifiedDiff(name, bytes(before), bytes(after)));
    });
    return patches.join('');
  }

  /** A conversation's turns that stand and changed something, oldest first. */
  turnsOf(session: string): Turn[] {
    return this.#context.snapshot.journal.standing().filter((turn) => turn.session === session);
  }

  changesOf(turns: readonly Turn[]): Change[] {
    return turns.flatMap(({ id }) => this.#context.snapshot.journal.changesOf(id));
  }

  /** Reverts the last turn, or with `all` every turn of its conversation. `undefined` where there is none. */
  undo(all: boolean): Rollback | undefined {
    const last = this.#context.snapshot.journal.standing().at(-1);
    return last && this.undoTurns(all ? this.turnsOf(last.session) : [last]);
  }

  /** With `file`, a path relative to the project, only the changes to that. */
  undoTurns(turns: readonly Turn[], file?: string): Rollback | undefined {
    const { snapshot, display } = this.#context;
    const running = turns.find(({ owner }) => owner !== null && isRunning(owner));
    if (running) {
      const pid = Number.parseInt(running.owner ?? '', 10);
      throw new Failure(`The last turn is still running, in process ${pid}. Wait for it or stop it, then undo.`);
    }
    const changes = (): Change[] =>
      reversed(this.changesOf(turns).filter(({ path }) => file === undefined || display(path) === file));
    const paths = new Set(changes().map(({ path }) => path));
    if (paths.size === 0) return undefined;
    return this.#replayTurns(turns, changes, () => {
      if (file === undefined) snapshot.journal.markUndone(turns.map(({ id }) => id));
      else for (const { id } of turns.toReversed()) snapshot.journal.splitOff({ turn: id, stage: 0 }, paths);
    });
  }

  /** Brings back what the last undo reverted, in the project or in one conversation. */
  redo(session?: string): Rollback | undefined {
    const { journal } = this.#context.snapshot;
    const turns = journal.lastUndone(session);
    return this.#replayTurns(
      turns,
      () => this.changesOf(turns),
      () => journal.markRedone(turns.map(({ id }) => id)),
    );
  }

  /** What a running turn has changed from a stage on. */
  changesSince(from: Author): Change[] {
    return this.#context.snapshot.journal.changesOf(from.turn, from.stage);
  }

  /** Empty where there is no file, and `undefined` where it is too large to show. */
  contents(state: State): Buffer | undefined {
    if (state.blob === null) return Buffer.alloc(0);
    return this.#isTooLarge(state) ? undefined : this.#context.store.blobs.read(state.blob);
  }

  /** Reverts a running turn from a stage on, or `only` some of its paths. `redo` can bring that back. */
  rollBack(from: Author, only?: ReadonlySet<RawPath>): void {
    const { journal } = this.#context.snapshot;
    this.#replay(
      () => reversed(this.changesSince(from).filter(({ path }) => only?.has(path) ?? true)),
      () => journal.splitOff(from, only),
    );
  }

  /** Reverts bugbuster's own scratch edits from a stage on. They are nobody's work, so `redo` does not offer them. */
  discard(from: Author): void {
    this.#replay(
      () => reversed(this.changesSince(from)),
      () => this.#context.snapshot.journal.forget(from),
    );
  }

  #isTooLarge(state: State): boolean {
    return isUncopied(state) || (state.blob !== null && this.#context.store.blobs.size(state.blob) > MAX_DIFF_BYTES);
  }

  #replayTurns(turns: readonly Turn[], changes: () => Change[], finish: () => void): Rollback | undefined {
    if (turns.length === 0) return undefined;
    const { inner, display } = this.#context;
    const { targets, lost } = this.#replay(changes, finish);
    const inGit = (path: RawPath): boolean => /\/\.git(?:\/|$)/.test(inner(path));
    return {
      tasks: turns.map(({ task }) => JSON.parse(task)),
      restored: [...targets].flatMap(([path, state]) => (inGit(path) || isFolder(state) ? [] : [display(path)])).sort(),
      git: [...targets.keys()].some(inGit),
      lost: lost.map(display),
      uncovered: [...new Set(turns.flatMap(({ uncovered }): RawPath[] => JSON.parse(uncovered)))].map(display),
    };
  }

  #replay(changes: () => Change[], finish: () => void): { targets: Map<RawPath, State>; lost: RawPath[] } {
    const { snapshot, store, display } = this.#context;
    const { manifest, journal } = snapshot;
    // Whatever is about to be replaced is saved first, also where it was too large for the budget.
    store.db.transaction(() => {
      const paths = new Set(changes().map(({ path }) => path));
      const unchanged = new Map([...paths].map((path) => [path, manifest.stateOf(path)]));
      snapshot.syncPaths(paths, ({ path }) => void unchanged.delete(path));
      for (const [path, was] of unchanged) {
        if (isUncopied(was)) journal.replaceBlob(path, was.blob ?? '', manifest.stateOf(path).blob);
      }
    });
    return store.db.transaction(() => {
      const { targets, conflicts, lost } = planReplay(changes(), { ...this.#context, manifest });
      if (conflicts.length > 0) {
        const more = conflicts.length > MAX_LISTED ? [`and ${conflicts.length - MAX_LISTED} more`] : [];
        const list = [...conflicts.slice(0, MAX_LISTED).map(display), ...more].map((line) => `  ${line}\n`);
        throw new Failure(
          `Conflict: later changes overlap the agent's in\n${list.join('')}` +
            'Nothing was changed. `bugbuster diff` shows what the agent did; take back the overlap, then try again.',
        );
      }
      restore(targets, store.blobs);
      snapshot.syncPaths(targets.keys(), () => undefined);
      finish();
      return { targets, lost };
    });
  }
}
