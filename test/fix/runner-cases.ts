import { expect } from 'vitest';
import { edit } from '../support/scripted-model.ts';

/**
 * The same story for every runner. The project has a failing test of `add` and a passing one of `twice`. The model
 * tries `fakes`, then breaks the other test, then mends both.
 */
export async function expectRunnerWorks(world, { source, fakes = [], shows = [], args = [], passed = 2 }) {
  const both = { calls: [...edit(source, 'a - b', 'a + b').calls, ...edit(source, 'n * 2', 'n * 3').calls] };
  const run = await world.fix([both, edit(source, 'n * 3', 'n * 2')], ...args);
  expect(run.result, run.outputs.join('\n')).toMatchObject({ outcome: 'fixed', changed: [source] });
  expect(run.events).toContainEqual({ type: 'fix.phase', phase: 'plan', detail: `Suspects: add in ${source}` });
  for (const part of ['a - b', 'add(2, 3)', ...shows]) expect(run.told(0)).toContain(part);
  expect(run.told(1)).toMatch(/Passed before and now failing: .*twice/i);
  expect(run.summary.markdown).toContain(`(${passed} passed)`);

  await world.run(['undo']);
  if (fakes.length === 0) return;
  const faked = await world.fix(fakes, ...args);
  expect(faked.requests.length).toBeGreaterThanOrEqual(fakes.length);
  expect(faked.result).toMatchObject({ outcome: 'not_fixed', changed: [] });
}

export const PYTHON = 'def add(a, b):\n    return a - b\n\n\ndef twice(n):\n    return n * 2\n';
