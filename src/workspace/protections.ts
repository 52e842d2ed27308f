import { copyFileSync, existsSync, readdirSync, readFileSync, realpathSync, renameSync, utimesSync } from 'node:fs';
import { resolve } from 'node:path';
import { temporaryBeside } from '../base/atomic-write.ts';
import { isInside } from '../base/is-inside.ts';
import { childOf, forFs, lstatOrNothing, nameOf, parentOf, type RawPath } from '../base/raw-path.ts';
import type { Confinement } from '../protocol/confinement.ts';
import { sharedParts } from './rebuildable.ts';
import { runsLaterPart } from './runs-later.ts';
import type { SecretMasks } from './secret-masks.ts';
import type { Note, Survey } from './survey.ts';
import type { Manifest } from './undo/manifest.ts';

/** Why a path is read-only to commands. */
export type Protection = 'runs-later' | 'shared' | 'uncovered';

interface Options {
  survey: Survey;
  secrets: SecretMasks;
  readable: RawPath[];
  writable: RawPath[];
  /** Further files that are to be treated as running later. */
  guarded: readonly RawPath[];
}

interface Noted {
  revision: number;
  masks: RawPath[];
  anchored: RawPath[];
  shared: RawPath[];
  /** Real paths, which need not exist. */
  runsLater: RawPath[];
}

/** Past this many, read-only files are covered by mounts of their folders. */
const MAX_SINGLE_MOUNTS = 100;
const LOOSE_OBJECT = /\/\.git\/(?:.+\/)?objects\/\w\w\/\w+$/;

/** Works out what commands may not see and may not change. */
export class Protections {
  readonly #options: Options;
  #noted?: Noted;
  /** What each confinement mounts, with the inode that its folder had then. */
  readonly #mounted = new WeakMap<Confinement, Map<RawPath, number | undefined>>();

  constructor(options: Options) {
    this.#options = options;
  }

  /** Whether a path is, or lies in, something that is later acted on outside the sandbox. */
  runsLater(path: RawPath, isFolder: boolean): boolean {
    if (runsLaterPart(this.#options.survey.inner(path), isFolder) !== undefined) return true;
    return this.#notes().runsLater.some((guarded) => isInside(guarded, path));
  }

  /** The read-only paths, by the reason for each. Without a manifest, those that undo cannot cover are left out. */
  readOnly(manifest: Manifest | undefined): Record<Protection, RawPath[]> {
    const { runsLater, shared } = this.#notes();
    const { uncopied = [], linked = [] } = manifest?.exposed() ?? {};
    const stillLinked = linked.filter((path) => !LOOSE_OBJECT.test(this.#options.survey.inner(path)) || !unlink(path));
    return {
      'runs-later': runsLater,
      shared: [...shared, ...this.#collapse(stillLinked)],
      uncovered: this.#collapse(uncopied),
    };
  }

  /** `approved` are read-only paths that one command may change. */
  confinement(manifest: Manifest | undefined, approved: readonly RawPath[]): Confinement {
    const { readable, writable } = this.#options;
    const { masks, anchored } = this.#notes();
    const stats = new Map<RawPath, ReturnType<typeof lstatOrNothing>>();
    const mountable = (path: RawPath): boolean => {
      if (!stats.has(path)) stats.set(path, lstatOrNothing(path));
      const covered = masks.some((mask) => mask !== path && isInside(mask, path));
      return stats.get(path)?.isSymbolicLink() === false && !covered;
    };
    const inWritable = (path: RawPath): boolean => writable.some((top) => isInside(top, path)) && mountable(path);
    const readOnly = Object.values(this.readOnly(manifest))
      .flat()
      .filter((path) => !approved.includes(path) && inWritable(path));
    const confinement = {
      readable,
      writable,
      anchored: anchored.filter((path) => inWritable(path) && !readOnly.some((outer) => isInside(outer, path))),
      readOnly,
      masks: masks.filter(mountable).map((path) => ({ path, folder: stats.get(path)?.isDirectory() ?? false })),
    };
    const mounted = [...readOnly, ...confinement.masks.map(({ path }) => path)];
    // An editor saves by renaming a new file into place, and the kernel then drops any mount on the old one.
    const identities = [...stats.values()].map((found) => `${found?.ino}:${found?.birthtimeMs}`);
    const keyed = { ...confinement, key: JSON.stringify([confinement, identities]) };
    this.#mounted.set(keyed, new Map(mounted.map((path) => [path, lstatOrNothing(parentOf(path))?.ino])));
    return keyed;
  }

  /** Whether a mount kept commands from a path, so that a change to it can only be the user's. */
  wasOutOfReach(path: RawPath, enforced: Confinement | undefined): boolean {
    for (const [mount, folderInode] of (enforced && this.#mounted.get(enforced)) ?? []) {
      if (isInside(mount, path) && lstatOrNothing(parentOf(mount))?.ino === folderInode) return true;
    }
    return false;
  }

  #notes(): Noted {
    const { survey, secrets, guarded, writable } = this.#options;
    if (this.#noted?.revision === survey.revision) return this.#noted;
    const withNote = (...wanted: Note[]): RawPath[] =>
      [...survey.notes].flatMap(([path, note]) => (wanted.includes(note) ? [path] : [])).sort();
    // Git rewrites its list of steps all through a rebase, so that one is only checked afterwards. So is a worktree
    // that a command added, which none could remove again with a mount in it.
    const runsLater = [...withNote('runs-later'), ...guarded].filter(
      (path) => nameOf(path) !== 'git-rebase-todo' && !survey.ownWorktreeFiles.has(path),
    );
    // Nothing that appears in a rebuildable folder is taken back, so there a guarded path must not be moved aside.
    const unwatched = guarded.filter((path) => withNote('rebuildable').some((folder) => isInside(folder, path)));
    const foldersAbove = (path: RawPath): RawPath[] =>
      path === '' || writable.includes(parentOf(path)) ? [] : [parentOf(path), ...foldersAbove(parentOf(path))];
    this.#noted = {
      revision: survey.revision,
      masks: [...secrets.plan().masks.sort(), ...withNote('private', 'unreadable')],
      anchored: [...new Set([...withNote('git'), ...unwatched.flatMap(foldersAbove)])],
      shared: withNote('rebuildable').flatMap(sharedParts),
      runsLater: [...new Set(runsLater.flatMap(withWhatItRuns))],
    };
    return this.#noted;
  }

  #collapse(files: RawPath[]): RawPath[] {
    const { survey, writable } = this.#options;
    let paths = files;
    const climb = (step: (path: RawPath) => boolean): void => {
      const next = paths.map((path) => (!writable.includes(path) && step(path) ? parentOf(path) : path));
      const unique = new Set(next);
      const hasOuter = (path: RawPath): boolean =>
        path !== '' && (unique.has(parentOf(path)) || hasOuter(parentOf(path)));
      paths = [...unique].filter((path) => !hasOuter(path));
    };
    // Ignored folders first, so that source files stay writable for as long as can be.
    for (let round = 0; paths.length > MAX_SINGLE_MOUNTS && round < 64; round++) {
      const inIgnored = (path: RawPath): boolean => survey.ignoreRules.ignores(parentOf(path), true);
      const deepest = paths.reduce((most, path) => Math.max(most, path.split('/').length), 0);
      climb(paths.some(inIgnored) ? inIgnored : (path) => path.split('/').length === deepest);
    }
    return paths.sort();
  }
}

const realOrNothing = (path: RawPath): RawPath[] =>
  existsSync(forFs(path)) ? [realpathSync.native(forFs(path), 'latin1') as RawPath] : [];

/** A hook is often a link to a script in the project, and git's configuration may name other hooks or more of itself. */
function withWhatItRuns(path: RawPath): RawPath[] {
  const [real] = realOrNothing(path);
  if (real === undefined) return [path];
  const stats = lstatOrNothing(real);
  if (stats?.isDirectory()) {
    const entries = readdirSync(forFs(real), { withFileTypes: true, encoding: 'latin1' });
    const links = entries.filter((entry) => entry.isSymbolicLink());
    return [real, ...links.flatMap(({ name }) => realOrNothing(childOf(real, name)))];
  }
  if (!stats?.isFile() || !path.endsWith('/.git/config')) return [real];
  const settings = readFileSync(forFs(real), 'latin1').matchAll(/^\s*(hookspath|path) *= *"?([^"\r\n]+)/gim);
  const named = [...settings].map(([, key, value = '']) => {
    const from = key === 'path' ? parentOf(path) : parentOf(parentOf(path));
    return resolve(from, value.trim()) as RawPath;
  });
  return [real, ...named.filter((other) => !isInside(other, path)).flatMap(withWhatItRuns)];
}

/**
 * A local `git clone` hard-links its objects to those of the source, where a command could reach them. They are too
 * many to mount, so each gets a copy of its own, with the same contents and times.
 */
function unlink(path: RawPath): boolean {
  const stats = lstatOrNothing(path);
  if (!stats || stats.uid !== process.getuid?.()) return false;
  const temporary = forFs(temporaryBeside(path) as RawPath);
  copyFileSync(forFs(path), temporary);
  utimesSync(temporary, stats.atime, stats.mtime);
  renameSync(temporary, forFs(path));
  return true;
}
