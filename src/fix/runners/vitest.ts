import { expectCanary, readJestReport } from './jest-report.ts';
import { filesOf, type Runner } from './runner.ts';

export const vitest: Runner = {
  name: 'Vitest',
  recognises: ({ last }) => /\bvitest(?:\.mjs)?(?:\s|$)/.test(last),
  prepare: ({ command, reports, only }) => ({
    argv: command.withArguments([
      '--reporter=default',
      '--reporter=json',
      `--outputFile.json=${reports}/vitest.json`,
      ...filesOf(only),
    ]),
    // No watching, and a missing snapshot is a failure.
    env: { CI: 'true' },
  }),
  read: readJestReport,
  canary: expectCanary,
};
