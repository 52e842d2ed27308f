import { mkdirSync, renameSync, rmSync, statfsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { formatBytes } from '../../base/byte-size.ts';
import { explainStorageError, Failure, UsageError } from '../../base/errors.ts';
import type { Progress } from '../../protocol/progress.ts';
import { CATALOG } from './catalog.ts';
import { download, sizeOnDisk, withRetries } from './download.ts';
import { Hub, type HubFile, HubRefusal } from './hub.ts';
import { chooseFile, type HubModel, isModelFile, parseModelName, partsOf } from './model-name.ts';
import { findPulledModel, partialFolder, repoFolder } from './model-store.ts';
import { withLock } from './process-lock.ts';

export { HubRefusal };

interface Pull {
  hub: Hub;
  name: string;
  folder: string;
  partial: string;
  onProgress: (progress: Progress) => void;
  signal: AbortSignal;
}

const WEIGHTS = /^model(-\d+-of-\d+)?\.safetensors$/;
const DESCRIPTIONS = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'chat_template.jinja'];
/** Q8_0 stores 32 weights in 34 bytes, against 64 in the source. */
const CONVERTED_SHARE = 34 / 64;

/** Named by its hash, so that a file which changed on the hub is never appended to its older self. */
function partialPath(pull: Pull, file: HubFile): string {
  return join(pull.partial, file.hash.hex);
}

function totalSize(files: readonly HubFile[]): number {
  return files.reduce((sum, file) => sum + file.size, 0);
}

function requireSpace(pull: Pull, files: readonly HubFile[], extra = 0): void {
  const present = files.reduce((sum, file) => sum + sizeOnDisk(partialPath(pull, file)), 0);
  const needed = totalSize(files) - present + extra;
  const { bavail, bsize } = statfsSync(pull.partial);
  if (needed <= bavail * bsize) return;
  throw new Failure(
    `The disk is too full for ${pull.name}: it needs ${formatBytes(needed)} in ${pull.folder}, and ` +
      `${formatBytes(bavail * bsize)} is free. Free some space, or set BUGBUSTER_HOME to a folder on a larger disk.`,
  );
}

async function downloadAll(pull: Pull, files: readonly HubFile[], report = pull.onProgress): Promise<void> {
  const label = `Downloading ${pull.name}`;
  const total = totalSize(files);
  let before = 0;
  for (const file of files) {
    const onBytes = (done: number): void => report({ label, done: before + done, total });
    await download(pull.hub, file, partialPath(pull, file), onBytes, pull.signal);
    before += file.size;
  }
}

async function pullGguf(pull: Pull, listing: readonly HubFile[], first: string): Promise<string> {
  const files = partsOf(first).map((part) => {
    const file = listing.find(({ path }) => path === part);
    if (!file) throw new HubRefusal(`${pull.name} lacks its part ${part} on ${pull.hub.host}. Choose another model.`);
    return file;
  });
  requireSpace(pull, files);
  await downloadAll(pull, files);
  mkdirSync(dirname(join(pull.folder, first)), { recursive: true });
  // The first part is what makes a model count as present, so it moves last.
  for (const file of files.toReversed()) renameSync(partialPath(pull, file), join(pull.folder, file.path));
  return join(pull.folder, first);
}

async function pullSafetensors(pull: Pull, listing: readonly HubFile[], converted: string): Promise<string> {
  const { describeLlama } = await import('./convert/llama-metadata.ts');
  const { convertToGguf } = await import('./convert/convert.ts');
  const descriptions = listing.filter(({ path }) => DESCRIPTIONS.includes(path));
  const weights = listing.filter(({ path }) => WEIGHTS.test(path));
  const output = join(pull.partial, 'converted');
  rmSync(output, { force: true });
  requireSpace(pull, [...descriptions, ...weights], totalSize(weights) * CONVERTED_SHARE);

  // The small files come first: they tell whether the gigabytes would be of any use.
  await downloadAll(pull, descriptions, () => {});
  const paths = new Map(descriptions.map((file) => [file.path, partialPath(pull, file)]));
  const model = describeLlama(basename(pull.folder), paths);
  await downloadAll(pull, weights);

  const label = `Converting ${pull.name}`;
  const sources = weights.map((file) => partialPath(pull, file));
  await convertToGguf(model, sources, output, (done, total) => pull.onProgress({ label, done, total }), pull.signal);
  renameSync(output, join(pull.folder, converted));
  rmSync(pull.partial, { recursive: true });
  return join(pull.folder, converted);
}

async function pullFromHub(pull: Pull, model: HubModel): Promise<string> {
  pull.onProgress({ label: `Looking up ${pull.name} on ${pull.hub.host}` });
  const listing = await withRetries(pull.hub.host, pull.signal, (signal) => pull.hub.list(model.repo, signal));
  const paths = listing.map(({ path }) => path);
  const gguf = chooseFile(model, paths);
  const converted = paths.some((path) => WEIGHTS.test(path)) ? [`${basename(model.repo)}-Q8_0.gguf`] : [];
  const file = gguf ?? chooseFile(model, converted);
  if (file === undefined) {
    const offered = [...paths.filter(isModelFile), ...converted];
    const advice =
      offered.length > 0 ? `Name one of these as ${model.repo}/FILE: ${offered.join(', ')}` : 'Choose another';
    throw new HubRefusal(`${pull.hub.host} has no model file that matches ${pull.name}. ${advice}.`);
  }
  mkdirSync(pull.partial, { recursive: true, mode: 0o700 });
  return gguf === undefined ? pullSafetensors(pull, listing, file) : pullGguf(pull, listing, file);
}

/** Throws where `name` is not one that could be pulled. */
export function hubModelNamed(name: string): HubModel {
  const model = parseModelName(name);
  if (!model) {
    throw new UsageError(
      `${name} is not the name of a model. Use owner/repo, owner/repo:QUANT or owner/repo/file.gguf from ` +
        `Hugging Face, or one of: ${CATALOG.map((entry) => entry.name).join(', ')}.`,
    );
  }
  return model;
}

/**
 * Brings a model into the home folder and gives its path. One that is already there costs no request.
 * Rejects with a `HubRefusal` where the hub will not serve it.
 */
export async function pullModel(
  home: string,
  name: string,
  onProgress: (progress: Progress) => void,
  signal: AbortSignal,
  env: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  const model = hubModelNamed(name);
  const folder = repoFolder(home, model.repo);
  const pull = { hub: new Hub(env), name, folder, partial: partialFolder(home, model.repo), onProgress, signal };
  const onWait = (): void => onProgress({ label: `Waiting for another bugbuster that is pulling ${name}` });
  try {
    return await withLock(
      home,
      `pull-${model.repo}`,
      { signal, onWait },
      async () => findPulledModel(home, name) ?? pullFromHub(pull, model),
    );
  } catch (error) {
    const explanation = error instanceof Failure ? undefined : explainStorageError(error);
    if (explanation === undefined) throw error;
    throw new Failure(`${name} could not be saved. ${explanation} What was downloaded so far is kept.`);
  }
}
