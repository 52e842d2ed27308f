import { basename } from 'node:path';
import { readJunit } from './junit.ts';
import type { Runner } from './runner.ts';

export const maven: Runner = {
  name: 'Maven Surefire',
  recognises: ({ last }) => /\bmvnw?\s(?:.*\s)?(?:test|package|verify|install)(?:\s|$)/.test(last),
  // The suffix tells this run's reports from older or planted ones.
  prepare: ({ command, reports }) => ({
    argv: command.withArguments(['--fail-at-end', `-Dsurefire.reportNameSuffix=${basename(reports)}`]),
  }),
  reportsBelow: 'target/surefire-reports',
  read: ({ reports }) =>
    reports.flatMap(readJunit).map(({ className, name, status, message }) => {
      const plain = (text: string): string => text.replace(/\(bugbuster-[\w-]+\)/, '');
      const title = `${plain(className).split('.').at(-1)}::${plain(name)}`;
      return { id: `${plain(className)}::${plain(name)}`, name: title, status, message, whole: name === '' };
    }),
};
