import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isInside } from '../base/is-inside.ts';
import { childOf, forFs, fromRaw, lstatOrNothing, nameOf, parentOf, type RawPath, toRaw } from '../base/raw-path.ts';
import type { Protections } from './protections.ts';
import { realPath } from './real-path.ts';
import { isInertGitConfig, isInertGitFile, runsLaterPart } from './runs-later.ts';
import type { Survey } from './survey.ts';
import { SMALL_BYTES } from './undo/contents.ts';
import { restore } from './undo/restore.ts';
import { type Change, isFile, isFolder, isLink, isUncopied, NOTHING, netChanges, type State } from './undo/state.ts';
import type { UndoStore } from './undo/store.ts';

export interface TakeBackContext {
  store: UndoStore;
  survey: Survey;
  protections: Protections;
  approved: readonly RawPath[];
}

export interface TakenBack {
  paths: RawPath[];
  /** The folder that holds what they had become. */
  savedIn: string;
}

/**
 * No mount can guard a path that does not exist yet, and a placeholder would show in the user's project. So where a
 * command made a file that would later run outside the sandbox, that change is reverted as soon as it is found.
 */
export function takeBack(found: readonly Change[], context: TakeBackContext): TakenBack | undefined {
  const { store, approved } = context;
  const suspect = found.filter((change) => !approved.some((path) => isInside(path, change.path)));
  const dangerous = netChanges(suspect).filter((change) => isDangerous(change, context));
  const unwanted = dangerous.length > 0 ? withoutMoved(dangerous, suspect, context) : [];
  if (unwanted.length === 0) return undefined;

  const savedIn = join(store.folder, 'taken-back', `${Date.now()}-${process.pid}`);
  mkdirSync(savedIn, { recursive: true });
  for (const [index, { path, after }] of unwanted.entries()) {
    if (after.blob === null || isUncopied(after)) continue;
    store.blobs.copyTo(after.blob, join(savedIn, `${index}-${fromRaw(nameOf(path) as RawPath).slice(0, 60)}`));
  }
  restore(new Map(unwanted.map(({ path, before }) => [path, isUncopied(before) ? NOTHING : before])), store.blobs);
  return { paths: unwanted.map(({ path }) => path), savedIn };
}

/** A file that only moved with its folder is still the user's own, provided that it ran later in the same way before. */
function withoutMoved(dangerous: Change[], all: readonly Change[], { survey, protections }: TakeBackContext): Change[] {
  const identity = (path: RawPath, state: State): string =>
    `${/.*(\/\.git\/.*)/s.exec(survey.inner(path))?.[1] ?? nameOf(path)} ${state.mode} ${state.blob}`;
  const gone = all.filter(
    ({ path, before, after }) => after.mode === 0 && protections.runsLater(path, isFolder(before)),
  );
  const removed = new Set(gone.map(({ path, before }) => identity(path, before)));
  const made = new Set(all.filter(({ before }) => before.mode === 0).map(({ path }) => path));
  return dangerous.filter(
    // What a link or a `.git` file leads to depends on where it lies.
    ({ path, after }) =>
      isLink(after) || nameOf(path) === '.git' || !made.has(parentOf(path)) || !removed.has(identity(path, after)),
  );
}

function isDangerous({ path, after }: Change, { survey, protections }: TakeBackContext): boolean {
  if (after.mode === 0) return false;
  const inner = survey.inner(path);
  if (!protections.runsLater(path, isFolder(after))) return !inner.includes('/.git/') && posesAsRepository(path);
  if (isFolder(after)) return !inner.includes('/.git/');
  if (!isFile(after)) return true;
  if (nameOf(path) !== '.git') return !isInertGitFile(inner, () => smallText(path));
  // The `.git` file of a new worktree or submodule is harmless if the folder that it names is itself guarded.
  const named = /^gitdir: (.+)\n?$/.exec(smallText(path))?.[1];
  const folder = named && toRaw(realPath(resolve(fromRaw(parentOf(path)), named)));
  const config = folder && `${survey.inner(folder)}/config`;
  return !config || !/\/\.git\/(?:modules|worktrees)\//.test(config) || runsLaterPart(config, false) !== config;
}

/** Git takes any folder with a `HEAD` for a repository, and obeys the `config` beside it. */
function posesAsRepository(path: RawPath): boolean {
  if (!['HEAD', 'config', 'commondir'].includes(nameOf(path))) return false;
  const beside = (name: string): RawPath => childOf(parentOf(path), name);
  if (!lstatOrNothing(beside('HEAD'))) return false;
  const config = existsSync(forFs(beside('config'))) && !lstatOrNothing(beside('config'))?.isDirectory();
  return existsSync(forFs(beside('commondir'))) || (config && !isInertGitConfig(smallText(beside('config'))));
}

/** For anything but a small file, text that no check takes for harmless. */
function smallText(path: RawPath): string {
  const stats = lstatOrNothing(path);
  return stats?.isFile() && stats.size <= SMALL_BYTES ? readFileSync(forFs(path), 'utf8') : 'exec unknown';
}
