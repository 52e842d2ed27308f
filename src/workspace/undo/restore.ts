import { chmodSync, mkdirSync, readdirSync, realpathSync, renameSync, rmdirSync, rmSync, symlinkSync } from 'node:fs';
import { temporaryBeside } from '../../base/atomic-write.ts';
import { Failure } from '../../base/errors.ts';
import { forFs, fromRaw, lstatOrNothing, parentOf, type RawPath } from '../../base/raw-path.ts';
import type { Blobs } from './blobs.ts';
import { isFolder, isLink, type State } from './state.ts';

const PERMISSIONS = 0o7777;

/** Makes each path as given. Each file is replaced whole, so after a kill the same call can be made again. */
export function restore(targets: ReadonlyMap<RawPath, State>, blobs: Blobs): void {
  const paths = [...targets.keys()].sort();
  /** The modes that folders end with. They are set last, since a read-only folder takes no new files. */
  const folderModes = new Map<RawPath, number>();

  const enter = (folder: RawPath): void => {
    let stats = lstatOrNothing(folder);
    if (!stats) {
      enter(parentOf(folder));
      mkdirSync(forFs(folder));
      stats = lstatOrNothing(folder);
    }
    if (!stats?.isDirectory() || realpathSync.native(forFs(folder), 'latin1') !== folder) {
      throw new Failure(`${fromRaw(folder)} is no longer a folder, so nothing can be put back in it. Move it away.`);
    }
    if ((stats.mode & 0o700) === 0o700) return;
    if (!folderModes.has(folder)) folderModes.set(folder, stats.mode);
    chmodSync(forFs(folder), (stats.mode & PERMISSIONS) | 0o700);
  };

  try {
    for (const path of paths.toReversed()) {
      const [target, stats] = [targets.get(path), lstatOrNothing(path)];
      if (!target || !stats || (target.mode !== 0 && stats.isDirectory() === isFolder(target))) continue;
      // Through a link that stands where a folder was, this path would be some other file.
      if (realpathSync.native(forFs(parentOf(path)), 'latin1') !== parentOf(path)) continue;
      enter(parentOf(path));
      if (!stats.isDirectory()) rmSync(forFs(path));
      // A folder stays while it holds something that is not being reverted.
      else if (readdirSync(forFs(path)).length === 0) rmdirSync(forFs(path));
      if (!lstatOrNothing(path)) folderModes.delete(path);
    }
    for (const path of paths) {
      const target = targets.get(path);
      if (!target || target.mode === 0) continue;
      enter(isFolder(target) ? path : parentOf(path));
      if (isFolder(target)) folderModes.set(path, target.mode);
      else place(path, target, blobs);
    }
  } finally {
    for (const [folder, mode] of [...folderModes].sort(([a], [b]) => b.length - a.length)) {
      chmodSync(forFs(folder), mode & PERMISSIONS);
    }
  }
}

function place(path: RawPath, target: State, blobs: Blobs): void {
  const temporary = forFs(temporaryBeside(path) as RawPath);
  try {
    if (isLink(target)) symlinkSync(blobs.read(target.blob ?? ''), temporary);
    else {
      blobs.copyTo(target.blob ?? '', temporary);
      chmodSync(temporary, target.mode & PERMISSIONS);
    }
    renameSync(temporary, forFs(path));
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}
