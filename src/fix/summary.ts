import { counted } from './context.ts';
import { type Check, passes } from './proof/checks.ts';
import type { Case, Proof } from './proof/judge.ts';
import { type TestRun, withStatus } from './suite.ts';

export interface Report {
  known: Case;
  proof?: Proof;
  reason: string;
  /** Relative to the project. */
  changed: string[];
  /** The files of a test that the model wrote to show the bug. */
  newTests: string[];
  discarded: string[];
  attempts: number;
  account: string;
}

const MAX_LISTED = 20;
const MAX_ACCOUNT = 2000;

const longestTicks = (text: string): number => Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length));

/** Names and messages come from the project or the model. In a code span or a fence they cannot act as Markdown. */
function span(text: string): string {
  const ticks = '`'.repeat(longestTicks(text) + 1);
  const pad = ticks.length > 1 ? ' ' : '';
  return `${ticks}${pad}${text.replace(/\s+/g, ' ').trim()}${pad}${ticks}`;
}

function fenced(text: string): string {
  const ticks = '`'.repeat(Math.max(3, longestTicks(text) + 1));
  return `${ticks}text\n${text.trim()}\n${ticks}`;
}

function nested(names: readonly string[]): string {
  const more = names.length > MAX_LISTED ? [`and ${names.length - MAX_LISTED} more`] : [];
  return [...names.slice(0, MAX_LISTED).map(span), ...more].map((line) => `\n  - ${line}`).join('');
}

function tally(run: TestRun): string {
  const counts = (['passed', 'failed', 'skipped'] as const).map((status) => ({
    status,
    count: withStatus(run, status).filter(({ whole }) => !whole).length,
  }));
  const tests = counts.flatMap(({ status, count }) => (count > 0 ? [`${count} ${status}`] : [])).join(', ');
  return `${run.timedOut ? 'timed out' : `exited with ${run.exitCode}`}${tests && ` (${tests})`}`;
}

function section(title: string, items: (string | false | undefined)[]): string {
  return [`### ${title}\n`, ...items.flatMap((item) => (item ? [`- ${item}`] : []))].join('\n');
}

const checkLine = (check: Check, failed: string): string =>
  `${span(check.command.shown)} ${passes(check) ? 'passed' : failed}.`;

/** Markdown for a pull request. What bugbuster saw and checked stands apart from what the model says. */
export function summarise(report: Report): string {
  const { known, proof, changed, newTests, discarded } = report;
  const { baseline, suite, context, description } = known;
  const command = span(suite.command.shown);
  const label = context.agent.models.current?.label;
  const account = context.commands.redactor.redactSlice(report.account.trim(), 0, MAX_ACCOUNT);
  const parts = [
    proof ? '## Fixed' : `## Not fixed\n\n${fenced(report.reason)}`,
    description && `### Reported\n\n${fenced(description)}`,
    section('Observed before the change', [
      newTests.length > 0 && `The tests passed, so the model first wrote one that fails:${nested(newTests)}`,
      `${command} ${tally(baseline.run)}. Failing:${nested(baseline.failing.map(({ id }) => id))}`,
      baseline.flaky.length > 0 && `Flaky, and so no part of the proof:${nested(baseline.flaky.map(({ id }) => id))}`,
      ...known.checks.map((check) => checkLine(check, 'failed')),
    ]),
    proof &&
      section('Verified after the change', [
        `${command} ${tally(proof.standing.run)}, with the original tests and settings, in a new sandbox.`,
        suite.runner
          ? 'Each test that failed now ran and passed, and each that passed still does.'
          : 'The runner is not one that bugbuster can read, so this rests on the exit code alone.',
        ...proof.checks.map((check) => checkLine(check, 'still fails, with no more problems than before')),
      ]),
    section(proof ? 'Change' : 'Tried', [
      proof && `${counted(changed.length, 'file')}:${nested(changed)}`,
      discarded.length > 0 && `Changes to tests and their settings were discarded:${nested(discarded)}`,
      label && `${counted(report.attempts, 'attempt')} by ${span(label.model)} (${label.location}).`,
    ]),
    account && `### The model's account (not verified)\n\n${fenced(account)}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}
