import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { attempt } from '../base/errors.ts';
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

/** Past this many, the whole folder is read-only in place of each package. */
const MAX_SINGLE_PACKAGES = 20;

/**
 * The parts of a dependency folder whose files are hard links into a store outside the project, as pnpm, Bun and uv
 * make them. A write there would change that store, and every other project that uses it. A package is linked as a
 * whole, so one file of each tells, where a look at all of them would hold up every command.
 */
export function sharedParts(folder: RawPath): RawPath[] {
  const name = nameOf(folder);
  if (name === '.tox') return foldersIn(folder).flatMap(sharedInVirtualenv);
  if (name.endsWith('venv')) return sharedInVirtualenv(folder);
  if (name !== 'node_modules') return [];
  const folders = foldersIn(folder);
  const stores = folders.filter(
    (store) => ['.pnpm', '.bun'].includes(nameOf(store)) && foldersIn(store).some(isLinkedInStore),
  );
  const packages = folders
    .flatMap((path) => (nameOf(path).startsWith('@') ? foldersIn(path) : [path]))
    .filter((path) => isLinked(childOf(path, 'package.json')));
  return packages.length > MAX_SINGLE_PACKAGES ? [folder] : [...stores, ...packages];
}

/** `@scope+name@1.0.0` holds `node_modules/@scope/name`. */
function isLinkedInStore(entry: RawPath): boolean {
  const name = nameOf(entry)
    .replace(/(?<=.)@.*/, '')
    .replace('+', '/');
  return isLinked(childOf(entry, `node_modules/${name}/package.json`));
}

function sharedInVirtualenv(folder: RawPath): RawPath[] {
  const library = childOf(folder, 'lib');
  const installed = foldersIn(library).flatMap((version) => foldersIn(childOf(version, 'site-packages')));
  return installed.some((path) => path.endsWith('.dist-info') && isLinked(childOf(path, 'METADATA'))) ? [library] : [];
}

function isLinked(file: RawPath): boolean {
  const stats = attempt(() => lstatSync(forFs(file), { throwIfNoEntry: false }));
  return stats?.isFile() === true && stats.nlink > 1;
}

function foldersIn(folder: RawPath): RawPath[] {
  const entries = attempt(() => readdirSync(forFs(folder), { withFileTypes: true, encoding: 'latin1' })) ?? [];
  return entries.flatMap((entry) => (entry.isDirectory() ? [childOf(folder, entry.name)] : []));
}
