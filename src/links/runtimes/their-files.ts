import { existsSync, readFileSync, statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { decodeText } from '../../base/decode-text.ts';
import { Failure, ifExists } from '../../base/errors.ts';
import { DatabaseSync } from '../../base/sqlite.ts';
import type { Said } from './runtime.ts';

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const KEYED = ['openai', 'anthropic', 'openrouter'];

/** Empty where there is no such file. */
export function textIn(path: string): string {
  const stats = ifExists(() => statSync(path));
  if (!stats?.isFile()) return '';
  if (stats.size > MAX_FILE_BYTES) throw new Failure(`${path} is over 64 MB. Move it away to import the rest.`);
  return decodeText(readFileSync(path));
}

export function keysInDotenv(path: string): [provider: string, key: string][] {
  const values = parseEnv(textIn(path)) as NodeJS.Dict<string>;
  return KEYED.flatMap((provider) => {
    const key = values[`${provider.toUpperCase()}_API_KEY`];
    // Beside another address it is that server's key, and must not be sent to the vendor.
    return key && !values[`${provider.toUpperCase()}_BASE_URL`] ? [[provider, key]] : [];
  });
}

/** `query` gives rows of `Said`, and takes the project's path. */
export function saidInDatabase(path: string, query: string, root: string): Said[] {
  if (!existsSync(path)) return [];
  const db = new DatabaseSync(path, { readOnly: true });
  try {
    return db.prepare(query).all(root) as Said[];
  } finally {
    db.close();
  }
}
