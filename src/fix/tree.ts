import { dirname, join } from 'node:path';
import { decodeText } from '../base/decode-text.ts';
import { fromRaw, type RawPath, toRaw } from '../base/raw-path.ts';
import type { History } from '../workspace/undo/history.ts';
import type { Author } from '../workspace/undo/journal.ts';
import { type Change, isFolder, isLink, netChanges, type State } from '../workspace/undo/state.ts';
import { type FixContext, listed } from './context.ts';
import { keepPatch } from './kept-patch.ts';

export interface FileChange {
  path: string;
  /** Relative to the project. */
  name: string;
  kind: 'added' | 'changed' | 'removed';
  /** Git ignores it, or it is git's own. */
  ignored: boolean;
  isLink: boolean;
  /** Tells its new contents from any others. */
  stamp: string;
  /** Empty where there is no file; `undefined` where it is too large to have been copied. */
  before(): string | undefined;
  after(): string | undefined;
}

function foldersAbove(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) for (let at = dirname(path); !folders.has(at); at = dirname(at)) folders.add(at);
  return folders;
}

/** The project's files during a fix: points to return to, and what has changed since one. */
export class Tree {
  readonly #context: FixContext;
  readonly #history: History;

  constructor(context: FixContext, history: History) {
    this.#context = context;
    this.#history = history;
  }

  mark(): Promise<Author> {
    return this.#context.commands.sandbox.whilePaused(() => this.#context.workspace.recorder.checkpoint());
  }

  async changesSince(mark: Author): Promise<FileChange[]> {
    const { workspace, commands } = this.#context;
    // In a folder that git ignores as a whole, that says nothing about a file.
    const allIgnored = workspace.isIgnored(toRaw(join(commands.cwd, 'any')));
    const text = (state: State): string | undefined => {
      const bytes = this.#history.contents(state);
      return bytes && decodeText(bytes);
    };
    const files = (await this.#since(mark)).filter(({ before, after }) => before.blob !== null || after.blob !== null);
    return files.map(({ path, before, after }) => ({
      path: fromRaw(path),
      name: workspace.display(path),
      kind: before.blob === null ? 'added' : after.blob === null ? 'removed' : 'changed',
      ignored: (!allIgnored && workspace.isIgnored(path)) || /(?:^|\/)\.git\//.test(workspace.display(path)),
      isLink: isLink(after),
      stamp: `${path} ${after.mode} ${after.blob}`,
      before: () => text(before),
      after: () => text(after),
    }));
  }

  async diffSince(mark: Author): Promise<string> {
    return this.#history.diff(await this.#since(mark));
  }

  /** Takes back what was done since `mark`, or only what was done to `files`. */
  async revert(mark: Author, files?: readonly FileChange[]): Promise<void> {
    const { workspace, commands, trail } = this.#context;
    await commands.sandbox.whilePaused(async () => {
      const changes = await this.#since(mark);
      const named = new Set(files?.map(({ path }) => path));
      const folders = foldersAbove(named);
      const holdsNamed = ({ path, before }: Change): boolean => isFolder(before) && folders.has(fromRaw(path));
      const chosen = changes.filter((change) => !files || named.has(fromRaw(change.path)) || holdsNamed(change));
      if (chosen.length === 0) return;
      const paths: RawPath[] = chosen.map(({ path }) => path);
      const detail = listed(paths.map(workspace.display), 20);
      trail.record({ kind: 'action', name: 'roll back', detail, risk_level: 1, approval: 'mode', result: 'running' });
      this.#history.rollBack(mark, files && new Set(paths));
      trail.record({ kind: 'action', name: 'roll back', detail, risk_level: 1, approval: 'mode', result: 'verified' });
    });
  }

  /** Takes back edits that bugbuster made for a moment. */
  async discard(mark: Author): Promise<void> {
    await this.#since(mark);
    this.#history.discard(mark);
  }

  /** Runs a check, and takes back whatever it wrote: coverage, snapshots and build output are no part of a fix. */
  async leavingNoTrace<T>(check: () => Promise<T>): Promise<[T, FileChange[]]> {
    const mark = await this.mark();
    const result = await check();
    const written = await this.changesSince(mark);
    // Any of these may be the user's own work, saved in an editor while the check ran.
    const edited = written.flatMap(({ name, ignored }) => (ignored ? [] : [name]));
    const names = new Set(edited);
    const theirs = this.#history
      .changesSince(mark)
      .filter(({ path }) => names.has(this.#context.workspace.display(path)));
    const patch = edited.length > 0 && keepPatch(this.#context, this.#history.diff(theirs));
    await this.revert(mark);
    if (patch) {
      const text = `Changed while a check ran, and put back: ${listed(edited)}. If that was your work: git apply ${patch}`;
      this.#context.agent.conversation.emit({ type: 'notice', level: 'warning', text });
    }
    return [result, written];
  }

  async #since(mark: Author): Promise<Change[]> {
    await this.#context.commands.sandbox.whilePaused(() => this.#context.workspace.recorder.catchUp());
    return netChanges(this.#history.changesSince(mark));
  }
}
