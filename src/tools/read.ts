import { lstatSync } from 'node:fs';
import * as z from 'zod/mini';
import { formatBytes } from '../base/byte-size.ts';
import { ifExists, messageOf, Refusal } from '../base/errors.ts';
import { fingerprint, loadFile } from '../workspace/text/disk.ts';
import { type Entry, listFolder, MAX_FOLDER_ENTRIES } from '../workspace/text/listing.ts';
import { missingFile } from '../workspace/text/missing-file.ts';
import { type PageRequest, page } from '../workspace/text/page.ts';
import { asText } from '../workspace/text/text-file.ts';
import type { FileContext } from './file-context.ts';
import { planRead, resolveTarget, type Target } from './file-plans.ts';
import type { Tool } from './tool.ts';

const LISTING_LINES = 200;
const SUFFIXES: Record<Entry['kind'], string> = { file: '', link: ' (link)', folder: '/', closed: '/ (not listed)' };

export interface ReadArgs {
  path: string;
  offset?: number;
  limit?: number;
}

export function readTool(context: FileContext): Tool<ReadArgs> {
  return {
    name: 'read',
    description: 'Read a file or list a folder. offset, limit: lines',
    // Plain numbers, because the bounds of an integer would cost tokens in every request.
    schema: z.object({ path: z.string(), offset: z.optional(z.number()), limit: z.optional(z.number()) }),
    plan({ path, offset = 1, limit = 0 }) {
      const target = resolveTarget(context, path, 'read');
      return planRead(target, target.name, ({ outputLimit }) => {
        const isFolder = ifExists(() => lstatSync(target.path))?.isDirectory();
        const lineLimit = limit >= 1 ? Math.floor(limit) : isFolder ? LISTING_LINES : Infinity;
        const request = { firstLine: Math.max(1, Math.floor(offset)), lineLimit, outputLimit };
        return { output: (isFolder ? readFolder : readFile)(context, target, request) };
      });
    },
  };
}

function readFile(context: FileContext, { path, name }: Target, request: PageRequest): string {
  const stored = loadFile(path, name, context.maxFileSize);
  if (!stored) throw missingFile(context.access, path);
  context.seen.set(path, fingerprint(stored.bytes));
  const file = asText(stored.bytes);
  if (!file) return `[${name} is a binary file of ${formatBytes(stored.bytes.length)}, and cannot be shown.]`;
  return file.text === '' ? `[${name} is empty.]` : page(file.text, request, context.redactor);
}

function readFolder({ access, redactor }: FileContext, { path, name }: Target, request: PageRequest): string {
  let entries: Entry[];
  try {
    entries = listFolder(path, LISTING_LINES, (inner) => access.isSecret(inner));
  } catch (error) {
    throw new Refusal(`${name} cannot be listed (${messageOf(error)}).`);
  }
  if (entries.length === 0) return `[${name} is an empty folder.]`;
  const lines = entries.map((entry) => `${access.display(entry.path)}${SUFFIXES[entry.kind]}\n`);
  if (entries.length >= MAX_FOLDER_ENTRIES) lines.unshift('[Too many entries to list all. Search with a glob.]\n');
  return page(lines.join(''), request, redactor);
}
