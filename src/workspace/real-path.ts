import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { codeOf, ifExists } from '../base/errors.ts';

/** Whether `path` is `folder` or lies below it. `app-old` is not inside `app`. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/**
 * Where an absolute path leads once every symlink is followed, also where its last parts do not exist yet.
 * A dangling link counts as its target, because writing through it would create that target.
 */
export function realPath(path: string, linksLeft = 40): string {
  const existing = ifExists(() => realpathSync.native(path));
  if (existing !== undefined) return existing;
  const candidate = join(realPath(dirname(path), linksLeft), basename(path));
  const target = linkTarget(candidate);
  if (target === undefined) return ifExists(() => realpathSync.native(candidate)) ?? candidate;
  if (linksLeft === 0) throw Object.assign(new Error(`too many symbolic links in ${path}`), { code: 'ELOOP' });
  return realPath(isAbsolute(target) ? target : `${dirname(candidate)}/${target}`, linksLeft - 1);
}

function linkTarget(path: string): string | undefined {
  try {
    return ifExists(() => readlinkSync(path));
  } catch (error) {
    if (codeOf(error) === 'EINVAL') return undefined;
    throw error;
  }
}
