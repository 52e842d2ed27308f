import { formatPatch, type StructuredPatchHunk } from 'diff';
import { commonEnds, type LineChange, lineChanges } from './line-changes.ts';
import { lineNumberAt, skipLines, splitLines } from './lines.ts';
import { BINARY_PROBE_BYTES } from './text-file.ts';

const CONTEXT_LINES = 3;

/**
 * A diff that `git apply` accepts; empty where nothing changed. `undefined` stands for a file that does not exist.
 * What git calls binary, UTF-16 included, takes one line. Bytes that are not UTF-8 show as U+FFFD, so a hunk that
 * holds some can be read but not applied. `skipped` counts the lines that come before the two parts given.
 */
export function unifiedDiff(
  path: string,
  before: Uint8Array | undefined,
  after: Uint8Array | undefined,
  skipped = 0,
): string {
  if (before === after || (before && after && Buffer.compare(before, after) === 0)) return '';
  const oldFileName = before ? `a/${path}` : '/dev/null';
  const newFileName = after ? `b/${path}` : '/dev/null';
  const isBinary = [before, after].some((bytes) => bytes?.subarray(0, BINARY_PROBE_BYTES).includes(0));
  const patch = formatPatch({
    oldFileName,
    newFileName,
    oldHeader: undefined,
    newHeader: undefined,
    isGit: true,
    isCreate: !before,
    isDelete: !after,
    isBinary,
    hunks: isBinary ? [] : hunks(byteLines(before), byteLines(after), skipped),
  });
  return isBinary ? patch.slice(patch.indexOf('\nBinary files ') + 1) : patch;
}

/** The lines of two texts that a diff needs: from `start`, which has `lines` before it, up to the last `tail` characters. */
export function changedPart(before: string, after: string): { start: number; tail: number; lines: number } {
  const [head, sharedTail] = commonEnds(before, after);
  let start = head;
  for (let line = 0; line <= CONTEXT_LINES && start > 0; line++) start = before.lastIndexOf('\n', start - 1);
  start = before[start] === '\n' && start > 0 ? start + 1 : 0;
  const end = skipLines(before, before.length - sharedTail, CONTEXT_LINES + 1);
  return { start, tail: before.length - end, lines: lineNumberAt(before, start) - 1 };
}

/** One character for each byte, so that lines which decode alike but differ on disk still count as changed. */
function byteLines(bytes: Uint8Array | undefined): string[] {
  return bytes ? splitLines(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')) : [];
}

function hunks(before: string[], after: string[], skipped: number): StructuredPatchHunk[] {
  const groups: [LineChange, ...LineChange[]][] = [];
  let previousEnd = 0;
  for (const change of lineChanges(before, after)) {
    const group = groups.at(-1);
    if (group && change.oldStart - previousEnd <= 2 * CONTEXT_LINES) group.push(change);
    else groups.push([change]);
    previousEnd = change.oldEnd;
  }
  return groups.map((group) => hunk(group, before, after, skipped));
}

function hunk(
  changes: [LineChange, ...LineChange[]],
  before: string[],
  after: string[],
  skipped: number,
): StructuredPatchHunk {
  let body = '';
  const add = (sign: string, lines: string[]): void => {
    if (lines.length > 0) body += sign + lines.join(sign);
    if (lines.at(-1)?.endsWith('\n') === false) body += '\n\\ No newline at end of file\n';
  };
  const oldStart = Math.max(0, changes[0].oldStart - CONTEXT_LINES);
  const newStart = oldStart + changes[0].newStart - changes[0].oldStart;
  let oldAt = oldStart;
  let newAt = newStart;
  for (const change of changes) {
    add(' ', before.slice(oldAt, change.oldStart));
    add('-', before.slice(change.oldStart, change.oldEnd));
    add('+', after.slice(change.newStart, change.newEnd));
    oldAt = change.oldEnd;
    newAt = change.newEnd;
  }
  const trailing = before.slice(oldAt, oldAt + CONTEXT_LINES);
  add(' ', trailing);
  return {
    oldStart: skipped + oldStart + 1,
    oldLines: oldAt - oldStart + trailing.length,
    newStart: skipped + newStart + 1,
    newLines: newAt - newStart + trailing.length,
    // The formatter only joins these with line breaks, so the whole body can go as one.
    lines: [Buffer.from(body.slice(0, -1), 'latin1').toString()],
  };
}
