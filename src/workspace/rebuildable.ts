import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { childOf, forFs, nameOf, parentOf, type RawPath } from '../base/raw-path.ts';

/** Folders that a tool makes again, each with the files beside it that show the tool to be in use. */
const REBUILT_BESIDE = new Map<string, readonly string[] | 'anywhere'>([
  ['node_modules', ['package.json']],
  ...['.next', '.nuxt', '.svelte-kit', '.turbo', '.parcel-cache'].map((name) => [name, ['package.json']] as const),
  ['target', ['Cargo.toml', 'pom.xml']],
  ['.gradle', ['build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts']],
  ['build', ['build.gradle', 'build.gradle.kts']],
  ...['.venv', 'venv', '.tox'].map(
    (name) => [name, ['pyproject.toml', 'requirements.txt', 'setup.py', 'Pipfile', 'tox.ini']] as const,
  ),
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache'].map((name) => [name, 'anywhere'] as const),
]);

/** Whether a detected tool rebuilds this folder. It goes uncovered by undo only if git ignores it too. */
export function isRebuilt(folder: RawPath): boolean {
  const markers = REBUILT_BESIDE.get(nameOf(folder));
  if (markers === undefined) return false;
  return markers === 'anywhere' || markers.some((name) => existsSync(forFs(childOf(parentOf(folder), name))));
}

/**
 * The part of a dependency folder whose files are hard links into a store outside the project, as pnpm and uv make
 * them. A write there would change that store, and every other project that uses it.
 */
export function sharedPart(folder: RawPath): RawPath | undefined {
  const name = nameOf(folder);
  if (name !== 'node_modules' && !name.endsWith('venv')) return undefined;
  const part = childOf(folder, name === 'node_modules' ? '.pnpm' : 'lib');
  if (!lstatSync(forFs(part), { throwIfNoEntry: false })?.isDirectory()) return undefined;
  // A sample, depth first: one package manager put all of them there in the same way.
  const waiting = [part];
  for (let looked = 0, next = waiting.pop(); next && looked < 200; next = waiting.pop(), looked++) {
    for (const entry of readdirSync(forFs(next), { encoding: 'latin1' }).slice(0, 20)) {
      const stats = lstatSync(forFs(childOf(next, entry)), { throwIfNoEntry: false });
      if (stats?.isFile() && stats.nlink > 1) return part;
      if (stats?.isDirectory()) waiting.push(childOf(next, entry));
    }
  }
  return undefined;
}
