import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { ifExists, UsageError } from '../base/errors.ts';
import { isInside } from '../base/is-inside.ts';
import { resolveFolder } from '../config/loosening.ts';
import type { Config } from '../config/schema.ts';
import type { Bounds } from './file-access.ts';
import { realPath } from './real-path.ts';

export interface Project {
  /** The top of the git work tree that holds `cwd`, or else `cwd` itself. */
  root: string;
  cwd: string;
}

export function locateProject(folder: string, env: NodeJS.ProcessEnv): Project {
  const cwd = ifExists(() => realpathSync.native(folder));
  if (cwd === undefined || !statSync(cwd).isDirectory())
    throw new UsageError(`${folder} is not a folder. Check --dir.`);
  const userHome = realPath(resolve(env.HOME || homedir()));
  // A repository of dotfiles in the home folder does not make all of it the project.
  for (let root = cwd; !isInside(root, userHome); root = dirname(root)) {
    if (existsSync(join(root, '.git'))) return { root, cwd };
  }
  return { root: cwd, cwd };
}

/** Refuses a project in which the promises could not hold. */
export function assertWorkable({ root }: Project, home: string, env: NodeJS.ProcessEnv): void {
  if (isInside(root, realPath(resolve(env.HOME || homedir())))) {
    throw new UsageError(
      `${root} is your home folder, or holds it. As the project, all of your files and credentials would be open ` +
        'to the model. Change to a project folder, or name one with --dir.',
    );
  }
  if (isInside(root, home) || isInside(home, root)) {
    throw new UsageError(
      `bugbuster's own folder (${home}) and the project (${root}) overlap, so a command could change the audit log ` +
        'and the undo store. Set BUGBUSTER_HOME to a folder outside the project.',
    );
  }
}

export function boundsOf(project: Project, { tools, security }: Config): Bounds {
  const real = (folder: string): string => {
    const path = ifExists(() => realpathSync.native(resolveFolder(folder, project.root)));
    if (path !== undefined) return path;
    throw new UsageError(`The folder ${folder} in tools.allowed_dirs or security.sandbox_dir does not exist.`);
  };
  const fence = real(security.sandbox_dir);
  const readable = outermost(tools.allowed_dirs.length > 0 ? tools.allowed_dirs.map(real) : [project.root]);
  const writable = readable.flatMap((folder) => {
    if (isInside(fence, folder)) return [folder];
    return isInside(folder, fence) ? [fence] : [];
  });
  return { ...project, readable, writable };
}

function outermost(folders: string[]): string[] {
  const unique = [...new Set(folders)];
  return unique.filter((folder) => !unique.some((other) => other !== folder && isInside(other, folder)));
}

/**
 * The git folder of a linked worktree or a submodule, which lies outside the project. A `.git` file can point
 * anywhere, so it counts only where that folder points back.
 */
export function outerGitFolder(root: string): string | undefined {
  const link = join(root, '.git');
  if (!lstatSync(link, { throwIfNoEntry: false })?.isFile()) return undefined;
  const pointee = (file: string, pattern: RegExp): string | undefined => {
    const named = pattern.exec(ifExists(() => readFileSync(file, 'utf8')) ?? '')?.[1];
    return named === undefined ? undefined : realPath(resolve(dirname(file), named.trim()));
  };
  const folder = pointee(link, /^gitdir: (.+)/);
  if (folder === undefined || isInside(root, folder) || isInside(folder, root)) return undefined;
  if (pointee(join(folder, 'config'), /^\s*worktree = (.+)/m) === root) return folder;
  const linked = basename(dirname(folder)) === 'worktrees' && pointee(join(folder, 'gitdir'), /(.+)/) === link;
  const common = dirname(dirname(folder));
  return linked && existsSync(join(common, 'objects')) && !isInside(common, root) ? common : undefined;
}
