import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // The tests mostly wait for the processes that they start, so no core is kept back.
    maxWorkers: '100%',
    globalSetup: 'test/support/open-install.ts',
    projects: [
      { test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: ['test/slow/**'], testTimeout: 60_000 } },
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], testTimeout: 1_800_000, fileParallelism: false } },
      { test: { name: 'bench', include: ['bench/run.ts'], testTimeout: 3_600_000, hookTimeout: 600_000 } },
    ],
  },
});
