import { expectCanary, readJestReport } from './jest-report.ts';
import { filesOf, type Runner } from './runner.ts';

export const jest: Runner = {
  name: 'Jest',
  recognises: ({ last }) => /\bjest(?:\.js)?(?:\s|$)|\breact-scripts test\b/.test(last),
  prepare: ({ command, reports, only }) => ({
    // `--ci` makes a missing snapshot a failure, where Jest would write it and pass.
    argv: command.withArguments([
      '--ci',
      '--json',
      '--testLocationInResults',
      `--outputFile=${reports}/jest.json`,
      ...filesOf(only).map((file) => file.replace(/[^\w/-]/g, '.')),
    ]),
    env: { CI: 'true' },
  }),
  read: readJestReport,
  canary: expectCanary,
};
