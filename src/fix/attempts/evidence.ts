import { quoteUntrusted } from '../../agent/untrusted.ts';
import type { Lead } from '../locate/suspects.ts';
import { type Verdict, whyNot } from '../proof/judge.ts';
import { withPlainPaths } from '../runners/plain-text.ts';
import type { TestResult } from '../runners/runner.ts';

const FOREIGN_FRAME =
  /node:internal|node:async_hooks|node_modules|site-packages|<anonymous>\)$|^\s*at (?:org\.junit|java\.base)/;
const MAX_SHOWN_FAILURES = 3;
const MAX_FAILURE = 1500;
const WHOLE_FILE_LINES = 120;

/** A failure without the frames of the runner, the project's place on disk, or more than `most` characters. */
export function failureText(message: string | undefined, cwd: string, most: number = MAX_FAILURE): string {
  const lines = (message ?? '').split('\n').filter((line) => line.trim() !== '' && !FOREIGN_FRAME.test(line));
  const text = withPlainPaths(lines.join('\n')).replaceAll(`${cwd}/`, '');
  return text.length <= most ? text : `${text.slice(0, most / 2)}\n…\n${text.slice(-most / 2)}`;
}

function failures(results: readonly TestResult[], cwd: string): string[] {
  return results.slice(0, MAX_SHOWN_FAILURES).map(({ id, message }) => `FAILED ${id}\n${failureText(message, cwd)}`);
}

/** The failures, their tests and the suspect code, in at most about `room` characters. */
export function evidence(leads: readonly Lead[], cwd: string, room: number): string {
  const shown = leads.slice(0, MAX_SHOWN_FAILURES);
  const tests = shown.flatMap(({ test }) => (test ? [`Test in ${test.file.name}:\n${test.text}`] : []));
  const ranked = leads.flatMap(({ suspects }) => suspects.map((suspect, rank) => ({ suspect, rank })));
  const suspects = ranked.sort((a, b) => a.rank - b.rank).map(({ suspect }) => suspect);
  const whole = ({ name, lines }: Lead['files'][number]): string => `${name}:\n${lines.join('\n').trimEnd()}`;
  const isShort = ({ lines }: Lead['files'][number]): boolean => lines.length <= WHOLE_FILE_LINES;
  const code = [
    ...suspects.map(({ file, start, text }) => (isShort(file) ? whole(file) : `${file.name}:${start + 1}:\n${text}`)),
    ...leads.flatMap(({ files, suspects }) => (suspects.length > 0 ? [] : files.filter(isShort).map(whole))),
  ];
  const results = shown.map(({ failure }) => failure);
  let left = room;
  const parts = [...new Set([...failures(results, cwd), ...tests, ...code])].filter((part, index) => {
    const fits = index === 0 || part.length <= left;
    if (fits) left -= part.length;
    return fits;
  });
  return quoteUntrusted(parts.join('\n\n'));
}

/** What the model is told of a change that is not yet a fix. Test names come from the project, so they are quoted too. */
export function feedback(verdict: Exclude<Verdict, { kind: 'proven' }>, cwd: string): string {
  if (verdict.kind === 'unchanged') return whyNot(verdict);
  const details =
    verdict.kind === 'failing' ? failures(verdict.standing.failing, cwd) : [failureText(verdict.output, cwd)];
  return `Not fixed yet.\n${quoteUntrusted([whyNot(verdict), ...details].filter(Boolean).join('\n\n'))}`;
}
