import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse } from 'yaml';
import { decodeText } from '../../base/decode-text.ts';
import { attempt, messageOf, Refusal } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import { isPlainObject } from '../../config/loosening.ts';
import { isSecretPath } from '../../secrets/secret-files.ts';
import { realPath } from '../../workspace/real-path.ts';
import { loadFile } from '../../workspace/text/disk.ts';
import type { Parts } from '../assemble.ts';
import { type Shelf, shelvesOf } from './shelves.ts';

/** A skill or a command: Markdown, with an optional YAML header. */
export interface Document {
  name: string;
  shelf: Shelf;
  path: string;
  body: string;
  /** A key of the header as one short, redacted line. Empty where it is missing. */
  field(key: string): string;
}

const MAX_BYTES = 256 * 1024;
const MAX_DOCUMENTS = 200;
const MAX_FIELD = 1024;
const HEADER = /^---\r?\n((?:.*\r?\n)*?)---[ \t]*(?:\r?\n|$)/;
const ENTRY = { skills: /^([\w-]{1,64})$/, commands: /^([\w-]{1,64})\.md$/ };

/** A cloned project's link must not bring in a secret, or a file from outside. */
export function readFromShelf({ workspace }: Parts, { folder, owner }: Shelf, given: string): string | undefined {
  const path = owner === 'shared' ? workspace.access.resolve(given, 'read') : realPath(given);
  const name = relative(folder, given);
  if (isSecretPath(name) || isSecretPath(relative(folder, path)))
    throw new Refusal(`${name} is a secret file, which no tool may read.`);
  if (owner === 'private' && !isInside(folder, path)) throw new Refusal(`${name} leads out of its folder.`);
  const stored = loadFile(path, name, MAX_BYTES);
  return stored && decodeText(stored.bytes);
}

/** `onProblem` is told of each file that is passed over. The survey of secrets must have ended. */
export function readDocuments(
  parts: Parts,
  kind: keyof typeof ENTRY,
  onProblem?: (name: string, text: string) => void,
): Document[] {
  const found = new Map<string, Document>();
  for (const shelf of shelvesOf(parts, kind)) {
    for (const entry of attempt(() => readdirSync(shelf.folder).sort()) ?? []) {
      const name = ENTRY[kind].exec(entry)?.[1];
      if (name === undefined || found.has(name) || found.size >= MAX_DOCUMENTS) continue;
      const path = join(shelf.folder, entry, kind === 'skills' ? 'SKILL.md' : '');
      try {
        const text = readFromShelf(parts, shelf, path);
        if (text !== undefined) found.set(name, { name, shelf, path, ...split(parts.redactor.redact(text)) });
      } catch (error) {
        onProblem?.(name, `${path} cannot be used: ${messageOf(error)}`);
      }
    }
  }
  return [...found.values()];
}

function split(text: string): Pick<Document, 'body' | 'field'> {
  const [whole = '', yaml = ''] = HEADER.exec(text) ?? [];
  // Such headers are often not quite YAML, as in `argument-hint: [file] [line]`.
  const header: unknown = parse(yaml, { schema: 'failsafe', logLevel: 'silent' });
  const field = (key: string): string => {
    const value = isPlainObject(header) ? header[key] : undefined;
    const line = typeof value === 'string' ? value : new RegExp(`^${key}:(.*)`, 'm').exec(yaml)?.[1];
    return (line ?? '').replace(/\s+/g, ' ').trim().slice(0, MAX_FIELD);
  };
  return { body: text.slice(whole.length).trim(), field };
}
