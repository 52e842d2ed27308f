import { reindent } from './indentation.ts';
import type { Replacement } from './splice.ts';

export interface TextEdit {
  old: string;
  next: string;
  /** Without it, places that overlap are found too, since they make an edit ambiguous. */
  all: boolean;
}

/** Every place that holds `old`. */
export function* exactMatches(text: string, { old, next, all }: TextEdit): Generator<Replacement> {
  for (let start = text.indexOf(old); start >= 0; start = text.indexOf(old, start + (all ? old.length : 1))) {
    yield { start, end: start + old.length, text: next };
  }
}

/** Every place that holds `old` apart from white space at the edges of lines, with `next` indented to fit. */
export function* looseMatches(text: string, { old, next, all }: TextEdit): Generator<Replacement> {
  if (old.trim() === '') return;
  const oldLines = old.split('\n');
  const lastOld = oldLines.at(-1) ?? '';
  const needle = [...oldLines.slice(0, -1).map((line) => line.trim()), lastOld.trimStart()].join('\n');
  const lines = text.split('\n');
  const bare = lines.map((line) => line.trim());
  const haystack = bare.join('\n');
  const startsIndented = /^[ \t]/.test(old);
  const typicalIndent = /^(?:\t+| {2,})(?=\S)/m.exec(text)?.[0];
  let line = 0;
  let lineStart = 0;
  let bareStart = 0;
  let from = 0;
  for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, from)) {
    while (at > bareStart + (bare[line]?.length ?? 0)) {
      lineStart += (lines[line]?.length ?? 0) + 1;
      bareStart += (bare[line++]?.length ?? 0) + 1;
    }
    if (startsIndented && at > bareStart) {
      from = bareStart + (bare[line]?.length ?? 0) + 1;
      continue;
    }
    from = at + (all ? needle.length : 1);
    const found = lines.slice(line, line + oldLines.length);
    const skipped = startsIndented ? 0 : leadingSpace(found[0] ?? '') + at - bareStart;
    const last = found.pop() ?? '';
    const column = found.length === 0 ? at - bareStart : 0;
    found.push(lastOld === '' ? '' : last.slice(0, leadingSpace(last) + column + lastOld.trimStart().length));
    found[0] = found[0]?.slice(skipped) ?? '';
    const start = lineStart + skipped;
    const end = start + found.join('\n').length;
    yield { start, end, text: reindent(next, oldLines, found, typicalIndent) };
  }
}

function leadingSpace(line: string): number {
  return line.length - line.trimStart().length;
}
