import { counted, listed } from '../context.ts';
import type { TestResult } from '../runners/runner.ts';
import { type TestRun, withStatus } from '../suite.ts';

/** What the tests did before any edit. */
export interface Baseline {
  run: TestRun;
  /** Those that failed every time. */
  failing: TestResult[];
  /** Those that both passed and failed. They prove nothing either way. */
  flaky: TestResult[];
}

/** A run, measured against the baseline. */
export interface Standing {
  run: TestRun;
  failing: TestResult[];
  /** Those of `failing` that passed before. */
  broken: TestResult[];
  /** They ran before, and now were skipped or not reached. */
  missing: TestResult[];
  passed: Set<string>;
}

export function compare(baseline: Baseline, run: TestRun): Standing {
  const now = new Map(run.results.map(({ id, status }) => [id, status]));
  const passedBefore = new Set(withStatus(baseline.run, 'passed').map(({ id }) => id));
  const passing = withStatus(run, 'passed');
  const flaky = new Set(baseline.flaky.map(({ id }) => id));
  const failing = withStatus(run, 'failed').filter(({ id }) => !flaky.has(id));
  const reached = new Set(run.results.flatMap(({ file, status }) => (status === 'skipped' ? [] : [file])));
  const isMissing = ({ id, status, whole, file }: TestResult): boolean => {
    if (status === 'skipped' || now.get(id) === 'failed') return false;
    if (!whole) return now.get(id) !== 'passed';
    // A file that did not load has tests that nobody has seen yet. At least one must now have run.
    return file !== undefined && !reached.has(file);
  };
  return {
    run,
    failing,
    broken: failing.filter(({ id }) => passedBefore.has(id)),
    missing: baseline.run.results.filter(isMissing),
    passed: new Set(passing.flatMap(({ id }) => (flaky.has(id) ? [] : [id]))),
  };
}

export function isGreen({ failing, missing }: Standing): boolean {
  return failing.length === 0 && missing.length === 0;
}

/** Whether more tests pass, and all that did before. */
export function isProgress(from: Standing, to: Standing): boolean {
  return to.passed.size > from.passed.size && [...from.passed].every((id) => to.passed.has(id));
}

export function describeStanding({ failing, broken, missing }: Standing): string {
  const names = (results: TestResult[]): string => listed(results.map(({ id }) => id));
  const isBroken = new Set(broken);
  const still = failing.filter((result) => !isBroken.has(result));
  const parts = [
    still.length > 0 && `Still failing: ${names(still)}.`,
    broken.length > 0 && `Passed before and now failing: ${names(broken)}.`,
    missing.length > 0 && `${counted(missing.length, 'test')} did not run: ${names(missing)}.`,
  ];
  return parts.filter(Boolean).join(' ');
}
