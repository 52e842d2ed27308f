import { lstatSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ifExists } from '../../base/errors.ts';

const INSTALLED = /^(?:node_modules|\.?venv)$/;
/** Test runners keep their caches in dot folders of node_modules. pnpm's store is read-only in the sandbox. */
const isCache = (folder: string, name: string): boolean =>
  basename(folder) === 'node_modules' && name.startsWith('.') && name !== '.bin';

/**
 * The first installed file that was written after a time. Undo has no copy of these folders, so this goes by each
 * file's change time, which no command can set back.
 */
export function changedDependency(uncovered: readonly string[], since: number): string | undefined {
  const waiting = uncovered.filter((folder) => INSTALLED.test(basename(folder)));
  for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
    const parent = folder;
    for (const entry of ifExists(() => readdirSync(parent, { withFileTypes: true })) ?? []) {
      const path = join(parent, entry.name);
      if (isCache(parent, entry.name)) continue;
      const changed = (lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) > since;
      // A folder's own time shows that something was moved into it.
      if (changed && !(entry.isDirectory() && entry.name === 'node_modules')) return path;
      if (entry.isDirectory()) waiting.push(path);
    }
  }
  return undefined;
}
