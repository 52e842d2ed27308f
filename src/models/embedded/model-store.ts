import { readdirSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ifExists, UsageError } from '../../base/errors.ts';
import { CATALOG } from './catalog.ts';
import { chooseFile, isModelFile, parseModelName, partsOf } from './model-name.ts';

export interface StoredModel {
  /** The catalog's name for it, or else `owner/repo/file.gguf`. */
  name: string;
  path: string;
  bytes: number;
}

export function repoFolder(home: string, repo: string): string {
  return join(home, 'models', repo);
}

/** Where unfinished downloads wait. Nothing in it ends in `.gguf`, so nothing in it is taken for a model. */
export function partialFolder(home: string, repo: string): string {
  return join(repoFolder(home, repo), '.partial');
}

export function promptCacheFolder(home: string): string {
  return join(home, 'prompt-cache');
}

function filesUnder(folder: string): string[] {
  return ifExists(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];
}

export function listModels(home: string): StoredModel[] {
  const root = join(home, 'models');
  return filesUnder(root)
    .filter(isModelFile)
    .sort()
    .map((file) => ({
      name: CATALOG.find((entry) => `${entry.repo}/${entry.file}` === file)?.name ?? file,
      path: join(root, file),
      bytes: partsOf(join(root, file)).reduce((sum, part) => sum + (ifExists(() => statSync(part).size) ?? 0), 0),
    }));
}

/** The path of a model that was pulled into the home folder. */
export function findPulledModel(home: string, name: string): string | undefined {
  const model = parseModelName(name);
  if (!model) return listModels(home).find((stored) => stored.name === name)?.path;
  const folder = repoFolder(home, model.repo);
  const file = chooseFile(model, filesUnder(folder));
  return file === undefined ? undefined : join(folder, file);
}

/** The absolute path for a catalog name, `owner/repo[:QUANT]`, `owner/repo/file.gguf` or a path to a `.gguf` file. */
export function findModel(home: string, nameOrPath: string): string | undefined {
  // The store comes first, so that a file in a project cannot stand in for a model that was pulled.
  const pulled = findPulledModel(home, nameOrPath);
  if (pulled !== undefined) return pulled;
  const isFile = nameOrPath.endsWith('.gguf') && ifExists(() => statSync(nameOrPath))?.isFile();
  return isFile ? resolve(nameOrPath) : undefined;
}

/** Deletes a pulled model, or what an unfinished pull left of it. A file outside the home folder is never deleted. */
export function removeModel(home: string, name: string): void {
  const path = findPulledModel(home, name);
  if (path !== undefined) {
    for (const part of partsOf(path)) rmSync(part, { force: true });
    return;
  }
  const repo = parseModelName(name)?.repo;
  if (repo === undefined || filesUnder(partialFolder(home, repo)).length === 0) {
    throw new UsageError(`No model named ${name} has been pulled. \`bugbuster models list\` shows those that have.`);
  }
  rmSync(partialFolder(home, repo), { recursive: true });
}
