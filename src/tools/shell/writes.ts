import { basename, join } from 'node:path';
import { type Invocation, located } from './invocations.ts';
import { type Arguments, entryFor, readArguments } from './options.ts';
import { type Glob, isFolder, landing, MAX_PATHS } from './paths.ts';

/** Absolute paths. `edited` are opened, and so followed where they are links; `replaced` are not. */
interface Changes {
  edited?: string[];
  replaced?: string[];
}

type Find = (words: readonly string[]) => string[];
type Writer = [valued: string, changes: (given: Arguments, find: Find) => Changes];

const COPYING = '-S -t --suffix --target-directory';
const READING_SQL = /^\s*(?:$|(?:select|explain|pragma table_|\.(?:tables|schema|dump|indexes|mode|headers?))\b)/i;

/** Where `cp` and its like put their sources. */
function destinations({ operands, values, has }: Arguments, find: Find): string[] {
  const [named] = values('-t --target-directory');
  const sources = named === undefined ? operands.slice(0, -1) : operands;
  const [to] = sources.length > 0 ? find([named ?? operands.at(-1) ?? '']) : [];
  if (to === undefined || !isFolder(to) || has('-T --no-target-directory')) return to ? [to] : [];
  return find(sources).map((source) => join(to, basename(source)));
}

const filesOnly = (paths: string[]): string[] => paths.filter((path) => !isFolder(path));

const WRITERS: Record<string, Writer> = {
  'rm unlink': [
    '',
    ({ operands, has }, find) => ({ replaced: has('-r -R --recursive') ? find(operands) : filesOnly(find(operands)) }),
  ],
  mv: [
    COPYING,
    (given, find) => {
      const sources = given.has('-t --target-directory') ? given.operands : given.operands.slice(0, -1);
      // A folder moves with whatever is read-only inside it, and nothing is lost.
      return { replaced: [...filesOnly(find(sources)), ...destinations(given, find)] };
    },
  ],
  cp: [COPYING, (given, find) => ({ edited: destinations(given, find) })],
  ln: [COPYING, (given, find) => ({ replaced: destinations(given, find) })],
  install: [`${COPYING} -g -m -o`, (given, find) => ({ replaced: given.has('-d') ? [] : destinations(given, find) })],
  tee: ['', ({ operands }, find) => ({ edited: filesOnly(find(operands)) })],
  'truncate touch shred': [
    '-d -n -r -s -t --reference --size',
    ({ operands }, find) => ({ edited: filesOnly(find(operands)) }),
  ],
  'chmod chown chgrp': [
    '',
    // The mode is among the operands, unless it is written like an option. Taken for a path, it does no harm.
    ({ operands, has }, find) => ({ edited: has('-R --recursive') ? find(operands) : filesOnly(find(operands)) }),
  ],
  'sed perl': [
    '-e -f --expression --file',
    ({ operands, has }, find) => ({
      replaced: has('-i --in-place') ? filesOnly(find(operands.slice(has('-e -f --expression --file') ? 0 : 1))) : [],
    }),
  ],
  dd: ['', ({ operands }, find) => ({ edited: find(operands.flatMap((word) => /^of=(.*)/s.exec(word)?.[1] ?? [])) })],
  sqlite3: [
    '-cmd -init -separator -newline -nullvalue',
    ({ operands: [file = '', ...sql], has }, find) => {
      const onlyReads =
        sql.length > 0 && sql.flatMap((text) => text.split(';')).every((text) => READING_SQL.test(text));
      return { edited: onlyReads || has('--readonly') ? [] : filesOnly(find([file])) };
    },
  ],
  curl: ['-o --output', ({ values }, find) => ({ edited: filesOnly(find(values('-o --output'))) })],
  wget: ['-O --output-document', ({ values }, find) => ({ edited: filesOnly(find(values('-O --output-document'))) })],
};

/** The real paths that a program visibly changes. */
export function writesOf({ program, args, cwd }: Invocation, glob: Glob): string[] {
  const [valued, changes] = entryFor(WRITERS, program) ?? [];
  if (!changes) return [];
  const find: Find = (words) =>
    words
      .filter(Boolean)
      .flatMap((word) => glob(located(cwd, word)))
      .slice(0, MAX_PATHS);
  const given = readArguments(
    args.map((arg) => (arg === '-readonly' ? '--readonly' : arg)),
    valued,
  );
  const { edited = [], replaced = [] } = changes(given, find);
  return [...edited.flatMap((path) => landing(path, true)), ...replaced.flatMap((path) => landing(path, false))];
}
