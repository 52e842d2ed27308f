import { lstatSync } from 'node:fs';
import * as z from 'zod/mini';
import { formatBytes } from '../base/byte-size.ts';
import { ifExists, Refusal } from '../base/errors.ts';
import { withoutDefusing } from '../protocol/template-tokens.ts';
import { loadFile } from '../workspace/text/disk.ts';
import { findFiles } from '../workspace/text/find-files.ts';
import { findLines, type NamedText } from '../workspace/text/find-lines.ts';
import { missingFile } from '../workspace/text/missing-file.ts';
import { asText } from '../workspace/text/text-file.ts';
import type { FileContext } from './file-context.ts';
import { planRead, resolveTarget, type Target } from './file-plans.ts';
import type { Permit, Tool } from './tool.ts';

const MAX_HITS = 100;
const MAX_NAMES = 200;
/** More than `MAX_HITS`, since a file may match only inside a secret. */
const MAX_CANDIDATES = 1000;
const MAX_QUERY_LENGTH = 1000;
/** Kept free for the note that there is more. */
const NOTE_ROOM = 80;

export interface SearchArgs {
  pattern?: string;
  glob?: string;
  path?: string;
}

interface Query {
  pattern: string | undefined;
  glob: string | undefined;
}

export function searchTool(context: FileContext): Tool<SearchArgs> {
  return {
    name: 'search',
    description: 'Find lines by regex; without pattern, list files',
    schema: z.object({ pattern: z.optional(z.string()), glob: z.optional(z.string()), path: z.optional(z.string()) }),
    plan(args) {
      // Small models fill in every argument, with an empty string for those that they do not want.
      const query = {
        pattern: withoutDefusing(args.pattern ?? '') || undefined,
        glob: args.glob || undefined,
      };
      if ([query.pattern, query.glob].some((text = '') => text.includes('\0') || text.length > MAX_QUERY_LENGTH)) {
        throw new Refusal(`A pattern or glob takes at most ${MAX_QUERY_LENGTH} characters, and no NUL.`);
      }
      const target = resolveTarget(context, args.path ?? '.', 'read');
      const summary = `${[query.pattern, query.glob].filter(Boolean).join(' ') || 'files'} in ${target.name}`;
      return planRead(target, summary, async (permit) => ({ output: await search(context, target, query, permit) }));
    },
  };
}

/**
 * ripgrep picks the files, and then finds the lines in their redacted text. So nothing is shown from a file as it
 * lies on disk, and a match inside a secret is no match.
 */
async function search(context: FileContext, target: Target, query: Query, permit: Permit): Promise<string> {
  const { access, maxFileSize } = context;
  const { pattern } = query;
  const stats = ifExists(() => lstatSync(target.path));
  if (!stats) throw missingFile(access, target.path);
  const most = pattern === undefined ? MAX_NAMES : MAX_CANDIDATES;
  const { paths, hasMore } = stats.isDirectory()
    ? await findFiles(access, { ...query, folder: target.path, maxFileSize, most }, permit.signal)
    : { paths: [target.path], hasMore: false };
  if (pattern === undefined) {
    return paths.length === 0
      ? 'No files. Ignored ones are skipped.'
      : within(paths.map(access.display), hasMore, permit);
  }
  const texts = stats.isDirectory() ? readableTexts(context, paths) : [redactedText(context, target.path)];
  const hits = await findLines(texts, pattern, MAX_HITS + 1, permit.signal);
  if (hits.length === 0) return `No matches. Skipped: ignored, binary, secret, and over ${formatBytes(maxFileSize)}.`;
  return within(hits.slice(0, MAX_HITS), hits.length > MAX_HITS || hasMore, permit);
}

function* readableTexts(context: FileContext, paths: string[]): Generator<NamedText> {
  for (const path of paths) {
    try {
      yield redactedText(context, path);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
}

function redactedText({ access, redactor, maxFileSize }: FileContext, path: string): NamedText {
  const name = access.display(path);
  const stored = loadFile(access.resolve(path, 'read'), name, maxFileSize);
  const file = stored && asText(stored.bytes);
  if (!file) throw new Refusal(`${name} is not a text file, so it cannot be searched.`);
  return { name, text: redactor.redactLines(file.text) };
}

/** As many whole lines as the result may hold, and a note where there are more. */
function within(lines: string[], hasMore: boolean, { outputLimit }: Permit): string {
  let room = outputLimit - NOTE_ROOM;
  const shown = lines.filter((line) => {
    room -= line.length + 1;
    return room >= 0;
  });
  if (hasMore || shown.length < lines.length) shown.push('[There are more. Narrow the pattern, glob or path.]');
  return shown.join('\n');
}
