import { chmodSync, type Dirent, lstatSync, readdirSync, readFileSync, type Stats } from 'node:fs';
import { codeOf, ifExists } from '../base/errors.ts';
import type { HostGit } from '../base/host-git.ts';
import { childOf, forFs, nameOf, parentOf, type RawPath } from '../base/raw-path.ts';
import { isSecretFileName, isSecretFolderName } from '../secrets/secret-files.ts';
import { IgnoreRules } from './ignore-rules.ts';
import { isInside } from './real-path.ts';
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

export interface Listing {
  folder: RawPath;
  /** What undo should cover in it. */
  names: string[];
}

export interface SurveyOptions {
  tops: readonly RawPath[];
  /** The one of them that is a git folder, whatever its name. */
  gitFolder?: RawPath;
  home: RawPath;
  git: HostGit;
  /** Whether undo already covers a folder. If it does it goes on to, or a command could make data look rebuildable. */
  isCovered(folder: RawPath): boolean;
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

  /** Lists `tops` and all below them, shallowest first. `enter` is called before each folder is read. */
  *walk(tops: readonly RawPath[], enter?: (folder: RawPath) => void): Generator<Listing> {
    const stale = new Set([...this.notes.keys()].filter((path) => tops.some((top) => path.startsWith(`${top}/`))));
    const folders = [...tops];
    for (const folder of folders) {
      if (this.afterCommand && this.notes.get(folder) !== 'unreadable') keepReadable(folder);
      enter?.(folder);
      const entries = this.#list(folder);
      if (!entries) {
        stale.delete(folder);
        continue;
      }
      const names: string[] = [];
      const inDotFolder = nameOf(folder).startsWith('.');
      for (const entry of entries) {
        if (entry.isFile() && !inDotFolder && !MAYBE_NOTABLE.test(entry.name)) {
          names.push(entry.name);
          continue;
        }
        const path = childOf(folder, entry.name);
        stale.delete(path);
        if (!this.#note(path, entry)) continue;
        names.push(entry.name);
        if (entry.isDirectory()) folders.push(path);
      }
      yield { folder, names };
    }
    for (const path of stale) this.notes.delete(path);
    this.revision++;
  }

  /** Looks at one path that may have changed. Says whether undo covers it, and whether it is a folder to walk. */
  revisit(path: RawPath): 'folder' | 'other' | 'uncovered' {
    if (nameOf(path) === '.gitignore' || nameOf(path) === 'exclude') this.ignoreRules.forget();
    if (this.#touchesNote(path)) this.revision++;
    if (this.afterCommand) keepReadable(path);
    const stats = lstatOrNothing(path);
    if (!stats?.isDirectory()) {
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

  #list(folder: RawPath): Dirent[] | undefined {
    try {
      return readdirSync(forFs(folder), { withFileTypes: true, encoding: 'latin1' });
    } catch (error) {
      // What cannot be looked into can be neither searched for secrets nor covered.
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') this.notes.set(folder, 'unreadable');
      return undefined;
    }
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

/** `undefined` also where a parent is no longer a folder, or cannot be entered. */
export function lstatOrNothing(path: RawPath): Stats | undefined {
  try {
    return lstatSync(forFs(path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
