import { readdirSync } from 'node:fs';
import type { HostGit } from '../../base/host-git.ts';
import { childOf, forFs, fromRaw, parentOf, type RawPath } from '../../base/raw-path.ts';
import { contentsOf } from './contents.ts';
import type { Manifest } from './manifest.ts';
import { mergeIndex, mergeText } from './merge.ts';
import { type Change, isFile, isFolder, isSame, isUncopied, type State } from './state.ts';
import type { UndoStore } from './store.ts';

export interface Replay {
  /** What each path must become. */
  targets: Map<RawPath, State>;
  /** Paths where a later change overlaps. */
  conflicts: RawPath[];
  /** Paths whose contents were never copied. */
  lost: RawPath[];
}

export interface ReplayContext {
  store: UndoStore;
  manifest: Manifest;
  git: HostGit;
  /** A path from the top of its project, starting with `/`. */
  inner(path: RawPath): string;
}

const MAX_MERGE_BYTES = 64 * 1024 * 1024;
const GIT_OBJECT = /\/\.git\/(?:modules\/.+\/)?(?:lfs\/)?objects(?:\/|$)/;
const GIT_INDEX = /\/\.git\/(?:modules\/.+\/|worktrees\/[^/]+\/)?index$/;
/** Git's notes to itself. Where the user's own work has moved them on, they stay. */
const GIT_SCRATCH = /\/\.git\/(?:.+\/)?(?:logs\/(?!refs\/stash$).+|COMMIT_EDITMSG|ORIG_HEAD|FETCH_HEAD|AUTO_MERGE)$/;

/** Works out how to make `changes`, in order, on the project as it is now, around whatever else changed since. */
export function planReplay(changes: readonly Change[], context: ReplayContext): Replay {
  const { manifest, inner } = context;
  const targets = new Map<RawPath, State>();
  const conflicts = new Set<RawPath>();
  const lost = new Set<RawPath>();
  const stateOf = (path: RawPath): State => targets.get(path) ?? manifest.stateOf(path);
  const removesRepository = new Set(
    changes.filter(({ before, after }) => isFolder(before) && after.mode === 0).map(({ path }) => path),
  );

  for (const change of changes) {
    const { path, before, after } = change;
    const current = stateOf(path);
    if (isSame(current, after)) continue;
    // Later commits may share an object that a turn added, so objects go only with their whole repository.
    const object = after.mode === 0 && GIT_OBJECT.test(inner(path));
    if (object && !removesRepository.has(path.slice(0, path.lastIndexOf('/.git/') + 5) as RawPath)) continue;
    const next = isSame(current, before) ? after : merge(change, current, context);
    if (next && isUncopied(next)) lost.add(path);
    else if (next) targets.set(path, next);
    else if (!GIT_SCRATCH.test(inner(path))) conflicts.add(path);
  }

  for (const [path, target] of targets) {
    const current = manifest.stateOf(path);
    if (isSame(current, target)) targets.delete(path);
    if (target.mode === 0) continue;
    const keeps = (name: string): boolean => targets.get(childOf(path, name))?.mode !== 0;
    if (isFolder(current) && !isFolder(target) && readdirSync(forFs(path), 'latin1').some(keeps)) conflicts.add(path);
    for (let folder = parentOf(path); inner(folder) !== '' && folder !== ''; folder = parentOf(folder)) {
      if (stateOf(folder).mode !== 0 && !isFolder(stateOf(folder))) conflicts.add(folder);
    }
  }
  return { targets, conflicts: [...conflicts], lost: [...lost].filter((path) => !targets.has(path)) };
}

function merge({ path, before, after }: Change, current: State, context: ReplayContext): State | undefined {
  // A folder whose mode was changed since, or that was made again or removed, stays as the user has it.
  if ([before, after, current].every((state) => isFolder(state) || state.mode === 0)) return current;
  const isIndex = GIT_INDEX.test(context.inner(path));
  if (!isFile(current) || ![before, after].every((state) => isFile(state) || (isIndex && state.mode === 0))) {
    return undefined;
  }
  const mode = current.mode === before.mode && after.mode !== 0 ? after.mode : current.mode;
  if (before.blob === after.blob || current.blob === after.blob) return { mode, blob: current.blob };
  if (current.blob === before.blob && after.blob) return { mode, blob: after.blob };

  const { blobs, folder } = context.store;
  const states = [before, after, current];
  if (states.some((state) => isUncopied(state) || (state.blob && blobs.size(state.blob) > MAX_MERGE_BYTES))) {
    return undefined;
  }
  const read = ({ blob }: State): Buffer => (blob ? blobs.read(blob) : Buffer.alloc(0));
  const versions = { base: read(before), wanted: read(after), current: read(current) };
  const merged = isIndex ? mergeIndex(versions, fromRaw(parentOf(path)), context.git, folder) : mergeText(versions);
  return merged && { mode, blob: blobs.add(contentsOf(merged)) };
}
