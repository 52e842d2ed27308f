import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { realPath } from '../../workspace/real-path.ts';
import { isKnown } from './words.ts';

/** Past this many in one command, a protected path is not asked for. It stays read-only. */
export const MAX_PATHS = 1000;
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
export type Glob = (pattern: string) => string[];

/** For one command. Past its budget of folder listings, a pattern stands for itself. */
export function globber(): Glob {
  let listingsLeft = MAX_LISTINGS;
  const matchesIn = (folder: string, part: string): string[] => {
    if (listingsLeft-- <= 0) return [];
    return orNothing(() => {
      const isMatch = picomatch(part, { nobrace: true, noextglob: true, nonegate: true });
      return readdirSync(folder).flatMap((name) => (isMatch(name) ? join(folder, name) : []));
    });
  };
  return (pattern) => {
    if (!isKnown(pattern)) return [];
    if (!/[*?[]/.test(pattern)) return [pattern];
    let paths = ['/'];
    for (const part of pattern.split('/').filter(Boolean)) {
      // Each further star multiplies the time that a near miss takes.
      const isSimple = /[*?[]/.test(part) && part.split('*').length <= 4 && part.length <= 255;
      paths = paths.flatMap((path) => (isSimple ? matchesIn(path, part) : join(path, part)));
    }
    return paths.length > 0 ? paths.slice(0, MAX_PATHS) : [pattern];
  };
}

/** The real path that a write lands on. Removing or replacing a link changes the link, and not what it leads to. */
export function landing(path: string, throughLink: boolean): string[] {
  return orNothing(() => [throughLink ? realPath(path) : join(realPath(dirname(path)), basename(path))]);
}
