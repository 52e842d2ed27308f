import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isInside } from '../../base/is-inside.ts';
import type { FileAccess } from '../file-access.ts';
import { ripgrep } from './ripgrep.ts';

export interface FileQuery {
  folder: string;
  glob: string | undefined;
  /** Only files that hold a match of this, and are no larger than `maxFileSize`. */
  pattern: string | undefined;
  maxFileSize: number;
  /** How many paths to keep. */
  most: number;
}

/** The first paths, in order, of the files below a folder that fit a query, and whether more do. Never a secret file. */
export async function findFiles(
  access: FileAccess,
  { folder, glob, pattern, maxFileSize, most }: FileQuery,
  signal: AbortSignal,
): Promise<{ paths: string[]; hasMore: boolean }> {
  const base = isInside(access.bounds.root, folder) ? access.bounds.root : folder;
  const fitsGlob = glob === undefined ? () => true : await globFilter(glob, [folder, access.bounds.cwd]);
  const mode =
    pattern === undefined
      ? ['--files']
      : ['--files-with-matches', '--crlf', `--max-filesize=${maxFileSize}`, '--regexp', pattern];
  let paths: string[] = [];
  /** Once there are too many, no path after this one can be among the first. */
  let last: string | undefined;
  await ripgrep({
    args: [...mode, '--null', '--hidden', '--glob=!.git', ...ignoreFlags(base, folder), '--', folder],
    cwd: base,
    separator: '\0',
    signal,
    onRecord: (path) => {
      if ((last !== undefined && path > last) || !fitsGlob(path) || access.isSecret(path)) return;
      // ripgrep's own sorting would cost it all threads but one. Keeping the first so far holds memory flat.
      if (paths.push(path) < 2 * most) return;
      paths = paths.sort().slice(0, most);
      last = paths.at(-1);
    },
  });
  return { paths: paths.sort().slice(0, most), hasMore: last !== undefined || paths.length > most };
}

/** Outside a repository ripgrep would obey every `.gitignore` up to `/`, such as the `*` of a home folder kept in git. */
function ignoreFlags(base: string, folder: string): string[] {
  if (existsSync(join(base, '.git'))) return ['--no-ignore-global'];
  const above: string[] = [];
  for (let at = folder; at !== base; at = dirname(at)) above.unshift(join(dirname(at), '.gitignore'));
  const files = above.filter((path) => existsSync(path)).map((path) => `--ignore-file=${path}`);
  return ['--no-ignore-global', '--no-require-git', '--no-ignore-parent', ...files];
}

/** Applied here, because a glob given to ripgrep overrides `.gitignore`. It may start from any of `starts`. */
async function globFilter(glob: string, starts: string[]): Promise<(path: string) => boolean> {
  const { default: picomatch } = await import('picomatch');
  const isNegated = glob.startsWith('!');
  const plain = glob.slice(isNegated ? 1 : 0).replace(/\/$/, '/**') || '*';
  const matches = picomatch(plain, { dot: true });
  if (!plain.includes('/')) return (path) => matches(path.slice(path.lastIndexOf('/') + 1)) !== isNegated;
  if (plain.startsWith('/')) return (path) => matches(path) !== isNegated;
  const folders = [...new Set(starts)];
  return (path) => folders.some((folder) => matches(relative(folder, path))) !== isNegated;
}
