import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui';
import { fuzzyFilter } from '@earendil-works/pi-tui/dist/fuzzy.js';
import { monotonicMs } from '../../../base/clock.ts';
import { inert } from '../../cli/terminal-text.ts';
import { oneLine } from '../layout.ts';
import type { ViewHost } from '../view.ts';

const MAX_OFFERED = 50;
const MAX_RANKED = 2000;
/** How long one listing of the project's files serves. */
const FRESH_MS = 10_000;

function bestFiles(files: readonly string[], query: string): AutocompleteItem[] {
  const wanted = query.toLowerCase();
  const holding = files.filter((path) => path.toLowerCase().includes(wanted));
  // Ranking takes too long for every file of a large project, and a path that holds the letters in a row wins anyway.
  const candidates = (holding.length > 0 ? holding : files).slice(0, MAX_RANKED);
  return fuzzyFilter(candidates, query, String)
    .filter((path) => inert(path) === path && !/["\n\t]/.test(path))
    .slice(0, MAX_OFFERED)
    .map((path) => ({ value: /[\s\\']/.test(path) ? `@"${path}"` : `@${path}`, label: path }));
}

/** Completes `/commands` at the start of the draft, and `@files` anywhere. */
export function completionFor(host: ViewHost): AutocompleteProvider {
  let listing: { at: number; files: Promise<string[]> } | undefined;
  return {
    async getSuggestions(lines, row, column) {
      const before = lines[row]?.slice(0, column) ?? '';
      if (lines.length === 1 && /^\/[\w:-]*$/.test(before)) {
        const items = host
          .commands()
          .filter(({ name }) => name.startsWith(before.slice(1)))
          .map(({ name, summary }) => ({
            value: `/${name}`,
            label: `/${oneLine(name)}`,
            description: oneLine(summary),
          }));
        return { items, prefix: before };
      }
      const [prefix] = /(?<!\S)@\S*$/.exec(before) ?? [];
      if (prefix === undefined) return null;
      if (!listing || monotonicMs() - listing.at > FRESH_MS)
        listing = { at: monotonicMs(), files: host.files().catch(() => []) };
      return { items: bestFiles(await listing.files, prefix.slice(1)), prefix };
    },

    // The menu may be a few keys behind the draft, so the word at the caret says what is replaced.
    applyCompletion(lines, row, column, { value }) {
      const line = lines[row] ?? '';
      const start = line.slice(0, column).search(/\S*$/);
      const word = line.slice(start, column);
      const fits = value.startsWith('@') ? word.startsWith('@') : start === 0 && word !== '' && value.startsWith(word);
      if (!fits) return { lines, cursorLine: row, cursorCol: column };
      const completed = `${line.slice(0, start)}${value} `;
      return { lines: lines.with(row, completed + line.slice(column)), cursorLine: row, cursorCol: completed.length };
    },
  };
}
