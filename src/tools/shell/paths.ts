import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { realPath } from '../../workspace/real-path.ts';
import { isKnown } from './words.ts';

const MAX_LISTINGS = 200;

/** A path that cannot be looked at is passed over: the command will fail on it too. */
function orNothing<T>(look: () => T[]): T[] {
  try {
    return look();
  } catch {
    return [];
  }
}

export function isFolder(path: string): boolean {
  return orNothing(() => [statSync(path)]).some((stats) => stats.isDirectory());
}

/** What an absolute path matches, where it holds `*`, `?` or `[…]`. Otherwise, the path itself. */
export function matching(pattern: string): string[] {
  if (!isKnown(pattern)) return [];
  if (!/[*?[]/.test(pattern)) return [pattern];
  let paths = ['/'];
  for (const part of pattern.split('/').filter(Boolean)) {
    // Each further star multiplies the time that a near miss takes.
    if (!/[*?[]/.test(part) || part.split('*').length > 4 || part.length > 255) {
      paths = paths.map((path) => join(path, part));
      continue;
    }
    const isMatch = picomatch(part, { nobrace: true, noextglob: true, nonegate: true });
    paths = paths
      .slice(0, MAX_LISTINGS)
      .flatMap((path) => orNothing(() => readdirSync(path).flatMap((name) => (isMatch(name) ? join(path, name) : []))));
  }
  return paths.length > 0 ? paths : [pattern];
}

/** The real path that a write lands on. Removing or replacing a link changes the link, and not what it leads to. */
export function landing(path: string, throughLink: boolean): string[] {
  return orNothing(() => [throughLink ? realPath(path) : join(realPath(dirname(path)), basename(path))]);
}
