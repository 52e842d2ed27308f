import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digest } from '../../src/base/digest.ts';
import { freshPlace, runTests } from './contained.ts';
import { TEST_SECONDS } from './judge.ts';
import { MUTABLE_FILE, mutated, mutationsOf } from './mutations.ts';
import type { TaskFile } from './task.ts';

export interface MutateOptions {
  package: string;
  tasks: string;
  scratch: string;
  test: string;
  briefTest?: string;
  source: string[];
  seed: string;
  count: number;
}

/** How pytest, Jest, Vitest, Mocha, node:test and tape count the tests that passed. */
const SOME_PASSED = /\b[1-9]\d* pass(?:ed|ing)\b|\bpass +[1-9]\d*$/gm;
const SLOWDOWN = 5;
const MIN_SECONDS = 10;

function sourceFiles(folder: string, source: readonly string[]): string[] {
  const below = (path: string): string[] =>
    statSync(join(folder, path)).isDirectory()
      ? readdirSync(join(folder, path)).flatMap((name) => below(join(path, name)))
      : [path];
  return source.flatMap(below).filter((path) => MUTABLE_FILE.test(path));
}

/** Writes tasks that each hold one injected bug, and gives their names. The seed decides which. */
export async function* mutatePackage(options: MutateOptions): AsyncGenerator<string> {
  const { package: folder, test, briefTest, source, seed } = options;
  const work = join(options.scratch, 'bench-mutant');
  const green = await runTests(freshPlace(work, folder), test, TEST_SECONDS);
  const expect = green.output.match(SOME_PASSED)?.at(-1);
  if (green.exitCode !== 0 || !expect)
    throw new Error(`"${test}" must pass in ${folder} and print how many tests passed. It printed:\n${green.output}`);

  const candidates = sourceFiles(folder, source).flatMap((buggy) => {
    const text = readFileSync(join(folder, buggy), 'utf8');
    return mutationsOf(buggy, text).map((mutation) => {
      return { buggy, text, mutation, order: digest(JSON.stringify([seed, buggy, mutation])) };
    });
  });
  let kept = 0;
  for (const { buggy, text, mutation } of candidates.sort((a, b) => (a.order < b.order ? -1 : 1))) {
    if (kept === options.count) return;
    const inject = (project: string): void => writeFileSync(join(project, buggy), mutated(text, mutation));
    const place = freshPlace(work, folder);
    inject(place.project);
    const run = await runTests(place, test, Math.max(MIN_SECONDS, green.seconds * SLOWDOWN));
    // A mutant that hangs, or with which nothing loads, is not a bug that would have been committed.
    if (run.exitCode === 0 || run.timedOut || !run.output.match(SOME_PASSED)) continue;

    const name = `${basename(folder)}-${seed}-${++kept}`;
    const target = join(options.tasks, name);
    if (existsSync(target)) throw new Error(`${target} exists. Give another --seed, or delete it.`);
    cpSync(folder, join(target, 'project'), { recursive: true, verbatimSymlinks: true });
    inject(join(target, 'project'));
    const task: TaskFile = { test, briefTest, expect, source, buggy };
    writeFileSync(join(target, 'task.json'), `${JSON.stringify(task, null, 2)}\n`);
    yield name;
  }
}
