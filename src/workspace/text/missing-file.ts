import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { Refusal } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import type { FileAccess } from '../file-access.ts';
import { listFolder } from './listing.ts';
import { similarityTo } from './similarity.ts';

const NAMES_COMPARED = 3000;
const MIN_SIMILARITY = 0.55;

/** Says that nothing is at `path`, and which names nearby or elsewhere in the project are most like it. */
export function missingFile(access: FileAccess, path: string): Refusal {
  let parent = dirname(path);
  while (!existsSync(parent)) parent = dirname(parent);
  const byName = similarityTo(basename(path));
  const byPath = similarityTo(access.display(path));
  const nearest = [
    ...new Set([...new Set([parent, access.bounds.root])].flatMap((folder) => pathsBelow(access, folder))),
  ]
    .map((candidate) => ({ candidate, score: byName(basename(candidate)) }))
    .filter(({ candidate, score }) => score >= MIN_SIMILARITY && candidate !== path && !access.isSecret(candidate))
    .map(({ candidate, score }) => ({ name: access.display(candidate), score }))
    .map(({ name, score }) => ({ name, score: score + byPath(name) / 4 }))
    .sort((a, b) => b.score - a.score)
    .slice(0, 3)
    .map(({ name }) => name);
  const advice = nearest.length > 0 ? `Nearest: ${nearest.join(', ')}` : 'Read its folder to see what is there.';
  return new Refusal(`${access.display(path)} does not exist. ${advice}`);
}

function pathsBelow(access: FileAccess, folder: string): string[] {
  if (!access.bounds.readable.some((readable) => isInside(readable, folder))) return [];
  try {
    return listFolder(folder, NAMES_COMPARED, (path) => access.isSecret(path)).map(({ path }) => path);
  } catch {
    // A folder that cannot be listed only means fewer suggestions.
    return [];
  }
}
