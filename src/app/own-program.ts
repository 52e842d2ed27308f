import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { dependencies } from '../../package.json';
import { packageFile } from '../base/installation.ts';
import { isInside } from '../base/is-inside.ts';

/**
 * The folders of the running bugbuster, where it is installed within `tops`. It loads parts of itself and starts
 * ripgrep long after a command may have run, and does so outside the sandbox.
 */
export function ownProgramIn(tops: readonly string[]): string[] {
  const installed = packageFile();
  const isWritable = (path: string): boolean => tops.some((top) => isInside(top, path));
  if (!isWritable(installed)) return [];
  const places = [installed];
  for (let above = dirname(installed); isWritable(above) && above !== '/'; above = dirname(above)) places.push(above);
  // Whole scopes: each holds the package for this platform too, and Node would look in a `node_modules` there first.
  const scopes = Object.keys(dependencies).map((name) => name.split('/', 1)[0] ?? name);
  const packages = places.flatMap((folder) => scopes.map((scope) => join(folder, 'node_modules', scope)));
  const own = basename(dirname(installed)) === 'node_modules' ? installed : packageFile('dist');
  return [own, ...packages].filter((path) => existsSync(path));
}
