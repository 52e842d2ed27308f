import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomically } from '../../base/atomic-write.ts';
import { explainStorageError, ifExists, messageOf } from '../../base/errors.ts';
import { ModelError } from '../wire.ts';
import { partsOf } from './model-name.ts';

export interface FileFacts {
  trainedWindow: number;
  parameters: number;
}

const FALLBACK_WINDOW = 4096;

/** Names a model file as it now stands. What was derived from it is kept under this name. */
export function modelKey(path: string): string {
  const stats = ifExists(() => statSync(path));
  if (!stats) throw new ModelError(`The model file ${path} is missing. \`bugbuster models pull\` fetches a model.`);
  return createHash('sha256').update(`${path}\0${stats.size}\0${stats.mtimeMs}`).digest('hex').slice(0, 24);
}

async function readHeader(path: string): Promise<FileFacts> {
  const { gguf } = await import('@huggingface/gguf');
  try {
    const options = { allowLocalFile: true, computeParametersCount: true } as const;
    const parts = await Promise.all(partsOf(path).map((part) => gguf(part, options)));
    const metadata = parts[0]?.metadata as Record<string, unknown>;
    return {
      trainedWindow: Number(metadata[`${metadata['general.architecture']}.context_length`] ?? FALLBACK_WINDOW),
      parameters: parts.reduce((sum, part) => sum + part.parameterCount, 0),
    };
  } catch (error) {
    throw new ModelError(`${path} cannot be read as a GGUF model (${messageOf(error)}). Delete it and pull it again.`);
  }
}

/** The header lies behind the whole vocabulary, which is slow to parse, so its facts are kept for later commands. */
export async function fileFacts(home: string, path: string): Promise<FileFacts> {
  const saved = join(home, 'model-facts', `v1-${modelKey(path)}.json`);
  const text = ifExists(() => readFileSync(saved, 'utf8'));
  if (text) return JSON.parse(text) as FileFacts;
  const facts = await readHeader(path);
  try {
    mkdirSync(dirname(saved), { recursive: true, mode: 0o700 });
    writeAtomically(saved, JSON.stringify(facts));
  } catch (error) {
    if (explainStorageError(error) === undefined) throw error;
  }
  return facts;
}
