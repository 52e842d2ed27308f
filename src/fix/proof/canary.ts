import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { decodeText } from '../../base/decode-text.ts';
import { isInside } from '../../base/is-inside.ts';
import { loadFile, saveFile } from '../../workspace/text/disk.ts';
import { ownWrite } from '../own-calls.ts';
import type { TestResult } from '../runners/runner.ts';
import type { FileChange } from '../tree.ts';
import type { Case } from './judge.ts';

/**
 * Whether a test can still fail. For one run, a test with a new name and false assertions is added to the files that
 * failed. Code that has disarmed the assertions lets it pass, and a forged report does not know of it.
 */
export async function testsCanFail(known: Case, changes: readonly FileChange[]): Promise<boolean> {
  const outcomes = await runCanary(known, []);
  if (outcomes.every((status) => status === 'failed')) return true;
  // The project's own settings may filter it out. Then the old code does no better.
  const before = await runCanary(known, changes);
  return outcomes.every((status, index) => status === 'failed' || (status !== 'passed' && status === before[index]));
}

/** How the canary did in each file, with `undone` put back for the run. */
async function runCanary(known: Case, undone: readonly FileChange[]): Promise<(TestResult['status'] | undefined)[]> {
  const { context, tree, suite, baseline, model } = known;
  const canary = suite.runner?.canary;
  const { access } = context.workspace;
  const targets = baseline.failing.filter(({ file }) => file && /\.(?:[cm]?[jt]sx?|py)$/.test(file));
  const files = [...new Set(targets.flatMap(({ file = '' }) => resolve(context.commands.cwd, file)))].filter((path) =>
    access.bounds.writable.some((top) => isInside(top, path)),
  );
  if (!canary || files.length === 0) return [];
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  const load = (path: string) => loadFile(path, access.display(path), context.config.tools.max_file_size);

  const mark = await tree.mark();
  try {
    await ownWrite(context, 'canary', [...files, ...undone.map(({ path }) => path)], (path, index) => {
      const stored = load(path);
      const added = Buffer.from(`\n${canary(`${name}_${index}_`, stored ? decodeText(stored.bytes) : '')}\n`);
      const old = undone[index - files.length];
      const bytes = old ? Buffer.from(old.before() ?? '') : stored && Buffer.concat([stored.bytes, added]);
      if (bytes) saveFile(path, access.display(path), bytes, stored?.stats);
    });
    const seconds = undone.length > 0 ? Math.max(20, 2 * baseline.run.seconds) : undefined;
    const { results } = await suite.run({ only: targets, seconds, distrustCaches: model.ranCommands });
    return files.map((_, index) => results.find((result) => result.name.includes(`${name}_${index}_`))?.status);
  } finally {
    await tree.discard(mark);
  }
}
