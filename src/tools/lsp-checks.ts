import { withinTime } from '../base/abortable.ts';
import type { LanguageServer } from '../links/lsp/language-server.ts';
import { isSourceFor } from '../links/lsp/languages.ts';
import { newProblems, type Problem } from '../links/lsp/replies.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { CheckChange } from './file-context.ts';

const MAX_SHOWN = 8;
const MAX_MESSAGE = 300;
const MAX_TEXT = 1024 * 1024;
const MAX_COMPARED = 2000;

/** Tells the model of the errors that its change brought into a file, and not of those that were there. */
export function changeChecker(servers: readonly LanguageServer[], seconds: number, redactor: Redactor): CheckChange {
  /** What a file held before a change that could not be checked in time. The next check of it starts from there. */
  const unchecked = new Map<string, string | undefined>();
  return async (path, given, after, { signal }) => {
    const server = servers.find(({ found }) => isSourceFor(found, path));
    if (!server || server.failure || after.length > MAX_TEXT) return undefined;
    const before = unchecked.has(path) ? unchecked.get(path) : given;
    unchecked.set(path, before);
    const check = (): Promise<Problem[]> =>
      server.use(async (connection) => {
        const old = before === undefined ? [] : await connection.problems(path, before);
        const now = await connection.problems(path, after);
        return newProblems([before ?? '', old.slice(0, MAX_COMPARED)], [after, now.slice(0, MAX_COMPARED)]);
      });
    // The change has been made, so neither a failure nor an interrupt may take its result away.
    const problems = server.isBusy ? undefined : await withinTime(check(), seconds * 1000, signal).catch(() => null);
    if (problems === null) return undefined;
    if (!problems) return '[Not checked for errors: the language server is still busy.]';
    unchecked.delete(path);
    if (problems.length === 0) return undefined;
    const lines = problems
      .slice(0, MAX_SHOWN)
      .map(
        ({ line, message }) => `line ${line}: ${redactor.redactSlice(message, 0, MAX_MESSAGE).replace(/\s+/g, ' ')}`,
      );
    const more = problems.length > MAX_SHOWN ? [`[${problems.length - MAX_SHOWN} more]`] : [];
    return [`New errors in this file, from ${server.found.program}:`, ...lines, ...more].join('\n');
  };
}
