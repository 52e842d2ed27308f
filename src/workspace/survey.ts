import { chmodSync, type Dirent, readdirSync, readFileSync, type Stats } from 'node:fs';
import { codeOf, ifExists } from '../base/errors.ts';
import type { HostGit } from '../base/host-git.ts';
import { isInside } from '../base/is-inside.ts';
import { childOf, forFs, lstatOrNothing, nameOf, parentOf, type RawPath } from '../base/raw-path.ts';
import { isSecretFileName, isSecretFolderName } from '../secrets/secret-files.ts';
import type { Listing } from './folder-listing.ts';
import { IgnoreRules } from './ignore-rules.ts';
import { isRebuilt } from './rebuildable.ts';
import { runsLaterPart } from './runs-later.ts';
import { Submodules } from './submodules.ts';

/** Why a path needs care. */
export type Note =
  | 'secret'
  | 'secret-folder'
  | 'git'
  | 'runs-later'
  | 'rebuildable'
  /** Hidden from commands, and of no concern to undo: a socket, a pipe, or bugbuster's own folder. */
  | 'private'
  | 'unreadable';

/** A folder's entries as they were last read. */
interface Entries {
  /** The files of no interest, as in a listing. */
  plain: string;
  others: Dirent[];
  count: number;
}

export interface SurveyOptions {
  tops: readonly RawPath[];
  /** The one of them that is a git folder, whatever its name. */
  gitFolder?: RawPath;
  home: RawPath;
  git: HostGit;
  /** Whether undo already covers a folder. If it does it goes on to, or a command could make data look rebuildable. */
  isCovered(folder: RawPath): boolean;
  /** Told, as a walk goes on, how many entries it has met. */
  onProgress(entries: number): void;
}

/** Most names are of no interest, and this rules them out before any slower test. */
const MAYBE_NOTABLE =
  /^(?:\.|id_|config|commondir|hooks|git-|credentials|service-|bugbuster|lefthook|mise|opencode)|\.(?:pem|key|p12|pfx|code-workspace)$/i;

/** Walks the project by names alone, and keeps note of the paths that need care. */
export class Survey {
  readonly notes = new Map<RawPath, Note>();
  readonly ignoreRules: IgnoreRules;
  /** Goes up whenever a noted path appears, goes or changes. */
  revision = 0;
  /** Set while what is new may be a command's doing. */
  afterCommand = false;
  /** The files that tie a worktree to its repository, where a command made them. */
  readonly ownWorktreeFiles = new Set<RawPath>();
  /** The sockets and pipes that commands made for their own use. */
  readonly #own = new Set<RawPath>();
  readonly #entries = new Map<RawPath, Entries>();
  readonly #options: SurveyOptions;
  readonly #submodules: Submodules;

  constructor(options: SurveyOptions) {
    this.#options = options;
    this.ignoreRules = new IgnoreRules(options.tops);
    this.#submodules = new Submodules(options.git);
  }

  /** Call when anything may have changed. */
  forget(): void {
    this.ignoreRules.forget();
    this.#submodules.forget();
    this.#entries.clear();
  }

  /** The rebuildable folders that a change to `paths` has given a submodule, and that must be looked into after all. */
  noLongerRebuildable(paths: Iterable<RawPath>): RawPath[] {
    if (![...paths].some((path) => /\/(?:index|\.git)$/.test(path))) return [];
    this.#submodules.forget();
    return [...this.notes].flatMap(([path, note]) =>
      note === 'rebuildable' && this.#submodules.anyIn(path) ? [path] : [],
    );
  }

  /** A path from the top of its project, starting with `/`, as `runsLaterPart` takes it. */
  inner(path: RawPath): string {
    const { tops, gitFolder } = this.#options;
    if (gitFolder && isInside(gitFolder, path)) return `/.git${path.slice(gitFolder.length)}`;
    return path.slice(tops.find((top) => isInside(top, path))?.length);
  }

  /**
   * Lists `tops` and all below them, shallowest first. `enter` is called before each folder is read, and says whether
   * it is known to have stayed as it was since the last such call.
   */
  *walk(tops: readonly RawPath[], enter: (folder: RawPath) => boolean): Generator<Listing> {
    const stale = new Set([...this.notes.keys()].filter((path) => tops.some((top) => path.startsWith(`${top}/`))));
    const folders = [...tops];
    let met = 0;
    for (const folder of folders) {
      if (this.afterCommand && this.notes.get(folder) !== 'unreadable') keepReadable(folder);
      const entries = (enter(folder) && this.#entries.get(folder)) || this.#read(folder);
      if (!entries) {
        stale.delete(folder);
        continue;
      }
      met += entries.count;
      this.#options.onProgress(met);
      yield this.#listing(folder, entries, (path, isCoveredFolder) => {
        stale.delete(path);
        if (isCoveredFolder) folders.push(path);
      });
    }
    for (const path of stale) this.notes.delete(path);
    this.revision++;
  }

  /** One folder as it is at this moment. */
  list(folder: RawPath): Listing | undefined {
    const entries = this.#read(folder);
    return entries && this.#listing(folder, entries);
  }

  /** Looks at one path that may have changed. Says whether undo covers it, and whether it is a folder to walk. */
  revisit(path: RawPath): 'folder' | 'other' | 'uncovered' {
    if (nameOf(path) === '.gitignore' || nameOf(path) === 'exclude') this.ignoreRules.forget();
    if (this.#touchesNote(path)) this.revision++;
    if (this.afterCommand) keepReadable(path);
    const stats = lstatOrNothing(path);
    if (!stats?.isDirectory()) {
      this.#entries.delete(path);
      for (const noted of this.notes.keys()) if (isInside(path, noted)) this.notes.delete(noted);
    }
    const covered = !stats || this.#note(path, stats);
    if (this.notes.has(path)) this.revision++;
    if (!covered) return 'uncovered';
    return stats?.isDirectory() ? 'folder' : 'other';
  }

  #touchesNote(path: RawPath): boolean {
    // The index decides which secret files are tracked.
    if (path.endsWith('/index')) return true;
    for (const [noted, note] of this.notes) {
      if (isInside(path, noted) || (note !== 'git' && isInside(noted, path))) return true;
    }
    return false;
  }

  #read(folder: RawPath): Entries | undefined {
    let all: Dirent[];
    try {
      all = readdirSync(forFs(folder), { withFileTypes: true, encoding: 'latin1' });
    } catch (error) {
      // What cannot be looked into can be neither searched for secrets nor covered.
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') this.notes.set(folder, 'unreadable');
      this.#entries.delete(folder);
      return undefined;
    }
    const inDotFolder = nameOf(folder).startsWith('.');
    const plain: string[] = [];
    const others: Dirent[] = [];
    for (const entry of all) {
      if (entry.isFile() && !inDotFolder && !MAYBE_NOTABLE.test(entry.name)) plain.push(entry.name);
      else others.push(entry);
    }
    const entries = { plain: plain.join('/'), others, count: all.length };
    this.#entries.set(folder, entries);
    return entries;
  }

  #listing(folder: RawPath, { plain, others }: Entries, meet?: (path: RawPath, enters: boolean) => void): Listing {
    const names = plain === '' ? [] : [plain];
    for (const entry of others) {
      const path = childOf(folder, entry.name);
      const covered = this.#note(path, entry);
      if (covered) names.push(entry.name);
      meet?.(path, covered && entry.isDirectory());
    }
    return { folder, names: names.join('/') };
  }

  /** Notes what needs noting, and says whether undo covers the path. */
  #note(path: RawPath, type: Dirent | Stats): boolean {
    const note = this.#classify(path, type);
    if (note && note !== this.notes.get(path)) this.revision++;
    if (note === 'runs-later' && !this.notes.has(path)) {
      const isOwn = this.afterCommand && /\/(?:\.git|worktrees\/[^/]+\/commondir)$/.test(path);
      this.ownWorktreeFiles[isOwn ? 'add' : 'delete'](path);
    }
    if (note) this.notes.set(path, note);
    else this.notes.delete(path);
    return note !== 'private' && note !== 'rebuildable';
  }

  #classify(path: RawPath, type: Dirent | Stats): Note | undefined {
    const name = nameOf(path);
    const isFolder = type.isDirectory();
    if (!isFolder && !type.isFile() && !type.isSymbolicLink()) return this.#isOwn(path, type) ? undefined : 'private';
    const before = this.notes.get(path);
    if (path === this.#options.home) return 'private';
    if (name === '.bugbuster' && isFolder && this.#options.tops.includes(parentOf(path))) {
      return this.afterCommand && before !== 'private' ? 'runs-later' : 'private';
    }
    // Were it to come under undo now, all of its files would count as this turn's creations.
    if (before === 'rebuildable' && isFolder) return this.#submodules.anyIn(path) ? undefined : before;
    const inner = this.inner(path);
    if (runsLaterPart(inner, isFolder) === inner) return 'runs-later';
    // A branch may well be called `fix/api.key`.
    if (inner.includes('/.git/')) return undefined;
    if (isSecretFolderName(name) && !type.isFile()) return 'secret-folder';
    if (!isFolder) return isSecretFileName(name) ? 'secret' : undefined;
    if (name === '.git') return 'git';
    const rebuildable = isRebuilt(path) && this.ignoreRules.ignores(path, true) && !this.#options.isCovered(path);
    return rebuildable && !this.#submodules.anyIn(path) ? 'rebuildable' : undefined;
  }

  /** A socket leads out of the sandbox if a program outside listens on it, and then this machine's table lists it. */
  #isOwn(path: RawPath, type: Dirent | Stats): boolean {
    if (!this.afterCommand || this.notes.has(path)) return this.#own.has(path);
    const listeners = type.isSocket() ? (ifExists(() => readFileSync('/proc/net/unix', 'latin1')) ?? '') : '';
    if (listeners.includes(`${nameOf(path)}\n`)) this.#own.delete(path);
    else this.#own.add(path);
    return this.#own.has(path);
  }
}

/** A command could otherwise put its changes beyond undo, by taking away their owner's right to read them. */
function keepReadable(path: RawPath): void {
  const user = process.getuid?.();
  const stats = user === 0 ? undefined : lstatOrNothing(path);
  if (!stats || stats.uid !== user || stats.isSymbolicLink()) return;
  const needed = stats.isDirectory() ? 0o500 : 0o400;
  if ((stats.mode & needed) !== needed) chmodSync(forFs(path), (stats.mode & 0o7777) | needed);
}
