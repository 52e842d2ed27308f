import { withinTime } from '../base/abortable.ts';
import { attempt, Refusal } from '../base/errors.ts';
import type { Connection } from '../links/lsp/connection.ts';
import { type LanguageServer, ServerError } from '../links/lsp/language-server.ts';
import { isSourceFor } from '../links/lsp/languages.ts';
import { type Spot, spotsIn, symbolsIn } from '../links/lsp/replies.ts';
import { loadFile } from '../workspace/text/disk.ts';
import { missingFile } from '../workspace/text/missing-file.ts';
import { asText } from '../workspace/text/text-file.ts';
import type { FileContext } from './file-context.ts';
import { planRead, resolveTarget } from './file-plans.ts';
import type { LspArgs } from './lsp.ts';
import type { Permit, Plan, ToolResult } from './tool.ts';

const PATIENCE_MS = 30_000;
const MAX_SPOTS = 200;
const MAX_LINE = 200;

/** `inProject` are the servers of the project's own languages, which a search with no path asks. */
export function planQuery(
  files: FileContext,
  servers: readonly LanguageServer[],
  inProject: readonly LanguageServer[],
  { find, path, name, line }: LspArgs,
): Plan {
  if (find !== 'symbols' && !(path && name))
    throw new Refusal(`To find ${find}, give a name and the path of a file that uses it.`);
  const target = resolveTarget(files, path || '.', 'read');
  const server = servers.find(({ found }) => isSourceFor(found, target.path));
  if (!server && (find !== 'symbols' || !name))
    throw new Refusal(`No language server here reads ${target.name}. Give a source file as path, or use search.`);
  return planRead(target, [find, name, target.name].filter(Boolean).join(' '), async (permit) => {
    if (!server) {
      const found = inProject.map((one) => one.use((connection) => symbolsNamed(files, connection, name ?? '')));
      return report(
        files,
        Promise.all(found).then((spots) => spots.flat()),
        permit,
      );
    }
    const text = textOf(files, target.path);
    const position = find === 'symbols' ? undefined : positionOf(text, name ?? '', line, target.name);
    const spots = server.use(async (connection) => {
      const textDocument = await connection.show(target.path, text);
      if (position)
        return spotsIn(
          await connection.ask(`textDocument/${find}`, {
            textDocument,
            position,
            context: { includeDeclaration: true },
          }),
        );
      const symbols = symbolsIn(await connection.ask('textDocument/documentSymbol', { textDocument }), target.path);
      return symbols.filter(({ label }) => label?.includes(name ?? '')).sort((a, b) => a.line - b.line);
    });
    return report(files, spots, permit);
  });
}

/** Held to the same bounds as `read`, whatever path a server names. */
function textOf({ access, maxFileSize }: FileContext, given: string): string {
  const path = access.resolve(given, 'read');
  const stored = loadFile(path, access.display(path), maxFileSize);
  if (!stored) throw missingFile(access, path);
  return asText(stored.bytes)?.text ?? '';
}

async function symbolsNamed(files: FileContext, connection: Connection, query: string): Promise<Spot[]> {
  // TypeScript's server knows only the projects of open files.
  const { paths } = connection.files;
  const first = paths.find((path) => /\.tsx?$/.test(path) && !path.includes('.config.')) ?? paths[0];
  const text = first && attempt(() => textOf(files, first));
  if (first && text !== undefined) await connection.show(first, text);
  const symbols = symbolsIn(await connection.ask('workspace/symbol', { query }));
  return symbols.filter(({ path }) => attempt(() => files.access.resolve(path, 'read')));
}

/** A model cannot count columns, so it names what it means. Without a line, a use outside comments comes first. */
function positionOf(
  text: string,
  name: string,
  line: number | undefined,
  file: string,
): { line: number; character: number } {
  const last = name.split(/\.|::/).at(-1) ?? name;
  const word = new RegExp(`(?<![\\p{L}\\p{N}_$])${last.replace(/[^\p{L}\p{N}_]/gu, '.')}(?![\\p{L}\\p{N}_$])`, 'u');
  const uses = text.split('\n').flatMap((source, index) => {
    const character = source.search(word);
    const isComment = /^\s*\*|\/\/|\/\*|#\s/.test(source.slice(0, Math.max(0, character)));
    return character < 0 ? [] : [{ line: index, character, isComment }];
  });
  const use = line ? uses.find((one) => one.line === line - 1) : (uses.find(({ isComment }) => !isComment) ?? uses[0]);
  if (use) return { line: use.line, character: use.character };
  const others = uses.slice(0, 10).map((one) => one.line + 1);
  throw new Refusal(
    others.length > 0
      ? `${name} is not on line ${line} of ${file}, but on ${others.join(', ')}.`
      : `${name} is not in ${file}.`,
  );
}

async function report(files: FileContext, work: Promise<Spot[]>, { signal, outputLimit }: Permit): Promise<ToolResult> {
  const spots = await withinTime(work, PATIENCE_MS, signal).catch((error: unknown) => {
    if (error instanceof ServerError) return error;
    throw error;
  });
  if (!Array.isArray(spots))
    return {
      output: `${spots?.message ?? 'The language server is still loading.'}\nUse search instead.`,
      failed: true,
    };
  const texts = new Map<string, string[] | undefined>();
  const sourceAt = ({ path, line }: Spot): string => {
    if (!texts.has(path))
      texts.set(
        path,
        attempt(() => files.redactor.redactLines(textOf(files, path)).split('\n')),
      );
    return texts.get(path)?.[line - 1]?.trim() ?? '';
  };
  const lines: string[] = [];
  let length = 0;
  for (const spot of spots.slice(0, MAX_SPOTS)) {
    const words = files.redactor.redactSlice(spot.label ?? sourceAt(spot), 0, MAX_LINE);
    const line = `${files.access.display(spot.path)}:${spot.line}: ${words}`;
    length += line.length + 1;
    if (length > outputLimit) break;
    lines.push(line);
  }
  if (lines.length < spots.length) lines.push(`[${spots.length - lines.length} more]`);
  return { output: lines.join('\n') || 'Nothing was found.' };
}
