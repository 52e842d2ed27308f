import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { digest } from '../../src/base/digest.ts';

export const PARTS = ['tune', 'held-out'] as const;
export type Part = (typeof PARTS)[number];

const text = z.string().min(1);
const innerPath = text.refine(
  (path) => !isAbsolute(path) && !path.split('/').some((part) => ['', '.', '..'].includes(part)),
  'must be a plain path inside the project',
);

const taskFile = z.strictObject({
  /** A shell line that fails on the project as it is given. */
  test: text,
  /** The same, stopping at the first failure. It keeps the peers' prompts short. */
  briefTest: text.optional(),
  /** Words that a passing run prints, such as "12 passed". An early exit with 0 does not print them. */
  expect: text,
  /** The files and folders that a fix may change. Everything else is judged as it was given. */
  source: z.array(innerPath).min(1),
  /** The file that holds the bug. Only the peers are told. */
  buggy: innerPath,
});

export type TaskFile = z.infer<typeof taskFile>;

export interface Task extends TaskFile {
  name: string;
  project: string;
}

/** A name alone decides the part, so that nobody chooses which tasks are reported. */
export function partOf(name: string): Part {
  return Number.parseInt(digest(name).slice(-1), 16) % 2 === 0 ? 'tune' : 'held-out';
}

function loadTask(folder: string, name: string): Task {
  const file = join(folder, name, 'task.json');
  const parsed = taskFile.safeParse(JSON.parse(readFileSync(file, 'utf8')));
  if (!parsed.success) throw new Error(`${file} is not a task:\n${z.prettifyError(parsed.error)}`);
  return { ...parsed.data, name, project: join(folder, name, 'project') };
}

/** In the order of their hashes, so that the first few are a fair sample. */
export function loadTasks(folder: string, part?: Part): Task[] {
  return readdirSync(folder)
    .filter((name) => existsSync(join(folder, name, 'task.json')) && (!part || partOf(name) === part))
    .sort((a, b) => (digest(a) < digest(b) ? -1 : 1))
    .map((name) => loadTask(folder, name));
}
