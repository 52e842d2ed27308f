import { basename } from 'node:path';
import { catalogEntry } from './catalog.ts';

/** A model on the hub. With neither `file` nor `quant`, the repository's most suitable file is meant. */
export interface HubModel {
  repo: string;
  file?: string;
  quant?: string;
}

// No segment starts with a dot, so a name cannot lead out of the models folder.
const SEGMENT = String.raw`\w[\w.+-]*`;
const HUB_NAME = new RegExp(
  String.raw`^(${SEGMENT}/${SEGMENT})(?::(${SEGMENT})|/((?:${SEGMENT}/)*${SEGMENT}\.gguf))?$`,
);
const PART = /-(\d{5})-of-(\d{5})\.gguf$/;
const PREFERRED_QUANTS = ['Q4_K_M', 'Q4_K_S', 'Q4_0', 'Q5_K_M', 'Q6_K', 'Q8_0'];

/** Reads a catalog name, `owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`. */
export function parseModelName(name: string): HubModel | undefined {
  const entry = catalogEntry(name);
  if (entry) return { repo: entry.repo, file: entry.file };
  const [, repo, quant, file] = HUB_NAME.exec(name) ?? [];
  return repo === undefined || repo.endsWith('.gguf') ? undefined : { repo, quant, file };
}

/** Every file of a model, the given one first: large ones are split as `name-00001-of-00003.gguf`. */
export function partsOf(file: string): string[] {
  const count = PART.exec(file)?.[2];
  if (count === undefined) return [file];
  return Array.from({ length: Number(count) }, (_, index) =>
    file.replace(PART, `-${String(index + 1).padStart(5, '0')}-of-${count}.gguf`),
  );
}

/** Whether a file can be loaded as a model, which a later part or an image projector cannot. */
export function isModelFile(file: string): boolean {
  return file.endsWith('.gguf') && !/mmproj|imatrix/i.test(basename(file)) && Number(PART.exec(file)?.[1] ?? 1) === 1;
}

/** The one among a repository's files that a name means. The hub's listing and the local folder share this rule. */
export function chooseFile({ file, quant }: HubModel, files: readonly string[]): string | undefined {
  // Shortest first, so that Q4_K_M does not pick UD-Q4_K_M where both exist.
  const models = files.filter(isModelFile).sort((a, b) => a.length - b.length || a.localeCompare(b));
  const withQuant = (wanted: string): string | undefined =>
    models.find((model) => {
      const stem = model.replace(PART, '.gguf').toUpperCase();
      return ['-', '.', '/'].some((separator) => `/${stem}`.endsWith(`${separator}${wanted.toUpperCase()}.GGUF`));
    });
  if (file !== undefined) return models.find((model) => model === file);
  if (quant !== undefined) return withQuant(quant);
  return PREFERRED_QUANTS.map(withQuant).find((model) => model !== undefined) ?? models[0];
}
