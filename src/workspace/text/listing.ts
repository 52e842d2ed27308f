import { type Dirent, opendirSync } from 'node:fs';
import { join } from 'node:path';

export interface Entry {
  path: string;
  /** `closed` is a folder whose contents are left out. */
  kind: 'file' | 'link' | 'folder' | 'closed';
}

const MAX_DEPTH = 20;
export const MAX_FOLDER_ENTRIES = 10_000;
const CLOSED_NAME =
  /^(?:\.(?:git|hg|svn|venv|tox|gradle|yarn|pnpm-store|\w+_cache)|node_modules|bower_components|venv|site-packages|__pycache__|vendor|target|Pods)$/;

/**
 * What lies below a folder, each folder followed by its contents. Links are never followed.
 * Subfolders are opened level by level, each only if all of it fits in `budget`, so a large one cannot crowd out
 * the rest. Throws where the folder itself cannot be read.
 */
export function listFolder(folder: string, budget: number, isPrivate: (path: string) => boolean): Entry[] {
  const top = entriesOf(folder, MAX_FOLDER_ENTRIES);
  const contents = new Map<Entry, Entry[]>();
  let room = budget - top.length;
  let level = top;
  for (let depth = 1; depth < MAX_DEPTH && level.length > 0; depth++) {
    level = level.flatMap((entry) => {
      const name = entry.path.slice(entry.path.lastIndexOf('/') + 1);
      if (entry.kind !== 'closed' || room <= 0 || CLOSED_NAME.test(name) || isPrivate(entry.path)) return [];
      const inner = entriesIfFew(entry.path, room);
      if (!inner) return [];
      entry.kind = 'folder';
      room -= inner.length;
      contents.set(entry, inner);
      return inner;
    });
  }
  const flatten = (entries: Entry[]): Entry[] =>
    entries.flatMap((each) => [each, ...flatten(contents.get(each) ?? [])]);
  return flatten(top);
}

function entriesIfFew(folder: string, most: number): Entry[] | undefined {
  try {
    const entries = entriesOf(folder, most + 1);
    return entries.length > most ? undefined : entries;
  } catch {
    // It shows as closed, and reading it directly gives the reason.
    return undefined;
  }
}

function entriesOf(folder: string, most: number): Entry[] {
  const entries: Entry[] = [];
  const directory = opendirSync(folder);
  try {
    for (let next = directory.readSync(); next && entries.length < most; next = directory.readSync()) {
      entries.push({ path: join(folder, next.name), kind: kindOf(next) });
    }
  } finally {
    directory.closeSync();
  }
  return entries.sort((a, b) => (a.path < b.path ? -1 : 1));
}

function kindOf(entry: Dirent): Entry['kind'] {
  if (entry.isSymbolicLink()) return 'link';
  return entry.isDirectory() ? 'closed' : 'file';
}
