import { parsePatch } from 'diff';
import { attempt } from '../../../src/base/errors.ts';

export interface Line {
  number: number;
  text: string;
}

/** One row of a side-by-side diff. */
export interface Row {
  kind: 'hunk' | 'note' | 'same' | 'changed';
  /** Of a hunk's head or a note. */
  text?: string;
  before?: Line;
  after?: Line;
}

export interface FileDiff {
  path: string;
  state?: 'new' | 'deleted';
  added: number;
  removed: number;
  rows: Row[];
}

/** What stands for a change that has no lines. */
const NOTES: [pattern: RegExp, words: string][] = [
  [/^Binary files (?:\/dev\/null and "?b\/(.*?)"?|"?a\/(.*?)"? and .*) differ$/s, 'A binary file changed.'],
  [/^Large file (.*) differs$/s, 'The file is too large to show.'],
  [/^Mode of (.*): \d+ -> \d+$/s, ''],
];

function fileOf(part: string): FileDiff {
  const lines = part.replace(/\n$/, '').split('\n');
  const [first = ''] = lines;
  for (const [pattern, words] of NOTES) {
    const path = pattern.exec(first)?.slice(1).find(Boolean);
    if (path) return { path, added: 0, removed: 0, rows: [{ kind: 'note', text: words || first }] };
  }
  const start = lines.findIndex((line) => line.startsWith('@@'));
  // Only the head is left to the library: it refuses hunks whose line counts a redaction has changed.
  const head = attempt(() => parsePatch((start < 0 ? lines : lines.slice(0, start)).join('\n'))[0]);
  const path = (head?.isDelete ? head.oldFileName : head?.newFileName)?.replace(/^[ab]\//, '') ?? '';
  const state = head?.isCreate ? 'new' : head?.isDelete ? 'deleted' : undefined;
  return { path, state, ...rowsOf(start < 0 && path ? [] : lines.slice(Math.max(0, start))) };
}

function rowsOf(lines: readonly string[]): Pick<FileDiff, 'rows' | 'added' | 'removed'> {
  const rows: Row[] = [];
  let [before, after, added, removed] = [1, 1, 0, 0];
  /** The first removed line that no added one stands beside yet. */
  let unpaired = 0;
  for (const line of lines) {
    const text = line.slice(1).replace(/\r$/, '');
    if (line.startsWith('-')) {
      removed++;
      rows.push({ kind: 'changed', before: { number: before++, text } });
    } else if (line.startsWith('+')) {
      added++;
      const row = rows[unpaired++];
      if (row?.kind === 'changed') row.after = { number: after++, text };
      else unpaired = rows.push({ kind: 'changed', after: { number: after++, text } });
    } else if (line.startsWith(' ')) {
      unpaired = rows.push({ kind: 'same', before: { number: before++, text }, after: { number: after++, text } });
    } else if (line.startsWith('\\')) rows.push({ kind: 'note', text: text.trim() });
    else {
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
      unpaired = rows.push({ kind: hunk ? 'hunk' : 'note', text: line });
    }
  }
  return { rows, added, removed };
}

export function filesOf(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  for (const part of patch.split(/(?<=\n)(?=diff --git |Binary files |Large file |Mode of )/).filter(Boolean)) {
    const file = fileOf(part);
    // A change of mode comes just before that file's lines.
    if (files.at(-1)?.path === file.path) file.rows.unshift(...(files.pop()?.rows ?? []));
    files.push(file);
  }
  return files;
}

/** The part of `text` that `other` does not share at either end. `undefined` where they have little in common. */
export function changedSpan(text: string, other: string): [start: number, end: number] | undefined {
  const shortest = Math.min(text.length, other.length);
  let [start, tail] = [0, 0];
  while (start < shortest && text[start] === other[start]) start++;
  while (tail < shortest - start && text.at(-1 - tail) === other.at(-1 - tail)) tail++;
  // A cut inside a word is hard to read, and one inside a surrogate pair breaks the character.
  const isWordy = (character = ''): boolean => /[\w\ud800-\udfff]/.test(character);
  while (start > 0 && isWordy(text[start - 1]) && (isWordy(text[start]) || isWordy(other[start]))) start--;
  while (tail > 0 && isWordy(text.at(-tail)) && (isWordy(text.at(-tail - 1)) || isWordy(other.at(-tail - 1)))) tail--;
  return start + tail > shortest / 3 ? [start, text.length - tail] : undefined;
}
