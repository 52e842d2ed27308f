import { cpSync, existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { freshPlace, runTests } from './contained.ts';
import type { Task } from './task.ts';

export const TEST_SECONDS = 120;

/** Runs the original tests and settings on a fresh copy, with only the source files taken from an agent's tree. */
export async function isFixed(task: Task, worked: string, scratch: string): Promise<boolean> {
  const place = freshPlace(scratch, task.project);
  for (const path of task.source) {
    const [from, to] = [join(worked, path), join(place.project, path)];
    rmSync(to, { recursive: true, force: true });
    const filter = (file: string): boolean => basename(file) !== '__pycache__';
    if (existsSync(from)) cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter });
  }
  const { exitCode, output } = await runTests(place, task.test, TEST_SECONDS);
  return exitCode === 0 && output.includes(task.expect);
}
