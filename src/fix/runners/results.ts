import * as z from 'zod/mini';
import { attempt } from '../../base/errors.ts';
import { withoutEscapeCodes } from '../../base/escape-codes.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import type { Ran } from '../own-calls.ts';
import { withPlainPaths } from './plain-text.ts';
import type { Runner, RunOutput, TestResult } from './runner.ts';

const MAX_NAME = 1000;
const MAX_MESSAGE = 8000;

/** The code under test can write to a report, so nothing about its shape is taken on trust. */
const reported = z.array(
  z.object({
    id: z.string(),
    name: z.string(),
    status: z.enum(['passed', 'failed', 'skipped']),
    file: z.optional(z.string()),
    line: z.optional(z.number()),
    message: z.optional(z.string()),
    whole: z.optional(z.boolean()),
  }),
);

export interface EndedRun extends Ran, Pick<RunOutput, 'cwd'> {
  /** The command, as the user would type it. */
  shown: string;
  /** May throw. */
  reports(): string[];
}

/** What a run shows of each test, whatever it printed or wrote. A damaged report shows that no test passed. */
export function resultsOf(runner: Runner | undefined, run: EndedRun, redactor: Redactor): TestResult[] {
  const { whole: output, cwd, shown } = run;
  const read = attempt(() => z.parse(reported, runner?.read({ output, reports: run.reports(), cwd }))) ?? [];
  const short = (name: string): string => (name.length > MAX_NAME ? redactor.redactSlice(name, 0, MAX_NAME) : name);
  const explanation = (text: string): string =>
    redactor.redactSlice(withPlainPaths(withoutEscapeCodes(text)), 0, MAX_MESSAGE).replaceAll('\r\n', '\n');

  const repeats = new Map<string, number>();
  const results = read.map((result): TestResult => {
    const id = short(result.id);
    const repeat = repeats.get(id) ?? 0;
    repeats.set(id, repeat + 1);
    const message = result.status === 'failed' && result.message ? explanation(result.message) : undefined;
    return { ...result, id: repeat > 0 ? `${id} (${repeat + 1})` : id, name: short(result.name), message };
  });
  // The exit code has the last word: no report can make a run pass that did not.
  const unexplained = run.exitCode !== 0 && !results.some(({ status }) => status === 'failed');
  if (!unexplained && !run.timedOut) return results;
  return [...results, { id: shown, name: shown, status: 'failed', message: withPlainPaths(run.output), whole: true }];
}
