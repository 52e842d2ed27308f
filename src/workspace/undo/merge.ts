import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HostGit } from '../../base/host-git.ts';
import { lineChanges } from '../text/line-changes.ts';
import { splitLines } from '../text/lines.ts';

/** Three versions of a file: the change from `base` to `wanted` is to be made in `current`. */
export interface Versions {
  base: Buffer;
  wanted: Buffer;
  current: Buffer;
}

/** Lines `start` up to `end` of the base become `lines`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** Latin-1 maps bytes to characters one to one, so any encoding comes through unchanged. */
const linesOf = (bytes: Buffer): string[] => splitLines(bytes.toString('latin1'));

function hunksBetween(base: string[], other: string[]): Hunk[] {
  return lineChanges(base, other).map((change) => ({
    start: change.oldStart,
    end: change.oldEnd,
    lines: other.slice(change.newStart, change.newEnd),
  }));
}

/** `undefined` where the two changes overlap, or the file is not text. Changes to neighbouring lines do not overlap. */
export function mergeText({ base, wanted, current }: Versions): Buffer | undefined {
  if ([base, wanted, current].some((bytes) => bytes.includes(0))) return undefined;
  const lines = linesOf(base);
  const hunks = [wanted, current].flatMap((side) => hunksBetween(lines, linesOf(side)));
  const merged: string[] = [];
  let last: Hunk | undefined;
  for (const hunk of hunks.sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (last?.start === hunk.start && last.end === hunk.end) {
      if (last.lines.join('') === hunk.lines.join('')) continue;
      return undefined;
    }
    if (last && hunk.start < last.end) return undefined;
    merged.push(lines.slice(last?.end ?? 0, hunk.start).join(''), hunk.lines.join(''));
    last = hunk;
  }
  merged.push(lines.slice(last?.end ?? 0).join(''));
  const pieces = merged.filter(Boolean);
  // A last line with no line end cannot be followed by more.
  if (pieces.slice(0, -1).some((piece) => !piece.endsWith('\n'))) return undefined;
  return Buffer.from(pieces.join(''), 'latin1');
}

/**
 * Merges git's index entry by entry. Its bytes change at every `git status`, so they say nothing of what is staged.
 * `scratch` is a private folder.
 */
export function mergeIndex(versions: Versions, gitFolder: string, git: HostGit, scratch: string): Buffer | undefined {
  const file = join(scratch, `index-${process.pid}`);
  const run = (args: string[], input?: Buffer): Buffer | undefined =>
    git(['--git-dir', gitFolder, '--work-tree', scratch, ...args], {
      cwd: scratch,
      env: { GIT_INDEX_FILE: file },
      input,
    });
  const entriesOf = (bytes: Buffer): Map<string, string> | undefined => {
    rmSync(file, { force: true });
    if (bytes.length > 0) writeFileSync(file, bytes);
    const listed = run(['ls-files', '--stage', '-z'])?.toString('latin1');
    if (listed === undefined) return undefined;
    const entries = new Map<string, string>();
    for (const [entry, path = ''] of listed.matchAll(/[^\t]+\t([^\0]+)\0/g)) {
      entries.set(path, (entries.get(path) ?? '') + entry);
    }
    return entries;
  };
  try {
    // `current` is read last, and so is the one that is then updated.
    const [base, wanted, current] = [versions.base, versions.wanted, versions.current].map(entriesOf);
    if (!base || !wanted || !current) return undefined;
    let updates = '';
    for (const path of new Set([...base.keys(), ...wanted.keys()])) {
      if (base.get(path) === wanted.get(path) || current.get(path) === wanted.get(path)) continue;
      if (current.get(path) !== base.get(path)) return undefined;
      const id = /\w{40,64}/.exec(base.get(path) ?? wanted.get(path) ?? '')?.[0] ?? '';
      updates += `0 ${'0'.repeat(id.length)}\t${path}\0${wanted.get(path) ?? ''}`;
    }
    if (updates === '') return versions.current;
    return run(['update-index', '-z', '--index-info'], Buffer.from(updates, 'latin1')) && readFileSync(file);
  } finally {
    rmSync(file, { force: true });
  }
}
