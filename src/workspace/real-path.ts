import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { codeOf, ifExists } from '../base/errors.ts';

/**
 * Where an absolute path leads once every symlink is followed, also where its last parts do not exist yet.
 * A dangling link counts as its target, because writing through it would create that target.
 */
export function realPath(path: string): string {
  return follow(path, { linksLeft: 40 });
}

/** One budget covers the whole path, as in the kernel: links that each name two others would take for ever. */
function follow(path: string, budget: { linksLeft: number }): string {
  const existing = ifExists(() => realpathSync.native(path));
  if (existing !== undefined) return existing;
  const candidate = join(follow(dirname(path), budget), basename(path));
  const target = linkTarget(candidate);
  if (target === undefined) return ifExists(() => realpathSync.native(candidate)) ?? candidate;
  if (budget.linksLeft-- === 0) throw Object.assign(new Error(`too many symbolic links in ${path}`), { code: 'ELOOP' });
  return follow(isAbsolute(target) ? target : `${dirname(candidate)}/${target}`, budget);
}

function linkTarget(path: string): string | undefined {
  try {
    return ifExists(() => readlinkSync(path));
  } catch (error) {
    if (codeOf(error) === 'EINVAL') return undefined;
    throw error;
  }
}
