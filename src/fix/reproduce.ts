import { announce, counted, type FixContext, listed } from './context.ts';
import type { Baseline } from './proof/compare.ts';
import { type Suite, type TestRun, withStatus } from './suite.ts';

/** A suite this quick is run three times in all, and a slower one twice. */
const QUICK_SECONDS = 1;

/** Runs the tests, and runs failing ones again to tell a bug from a flaky test. */
export async function takeBaseline(context: FixContext, suite: Suite, run: TestRun): Promise<Baseline> {
  let failing = withStatus(run, 'failed');
  const flaky = new Map<string, Baseline['flaky'][number]>();
  // Waiting out a hang a second time would show nothing new.
  const repeats = run.timedOut ? 0 : run.seconds < QUICK_SECONDS ? 2 : 1;
  for (let repeat = 0; repeat < repeats && failing.length > 0; repeat++) {
    const again = withStatus(await suite.run(), 'failed');
    for (const [these, those] of [
      [failing, again],
      [again, failing],
    ] as const) {
      const ids = new Set(those.map(({ id }) => id));
      for (const result of these) if (!ids.has(result.id)) flaky.set(result.id, result);
    }
    failing = failing.filter(({ id }) => !flaky.has(id));
  }
  const found = [
    failing.length > 0 && `${counted(failing.length, 'failure')}: ${listed(failing.map(({ name }) => name))}`,
    flaky.size > 0 && `flaky: ${listed([...flaky.keys()])}`,
  ];
  announce(context, 'reproduce', found.filter(Boolean).join('; ') || 'The tests pass');
  return { run, failing, flaky: [...flaky.values()] };
}
