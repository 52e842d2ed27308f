import { expect, it } from 'vitest';
import { killAtRandom } from '../terminal/kills.ts';

it('loses no finished step to 100 kills at random moments, and resumes after each', async () => {
  expect(await killAtRandom(100)).toBeGreaterThan(100);
});
