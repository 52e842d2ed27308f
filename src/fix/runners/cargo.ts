import type { Runner, TestResult } from './runner.ts';

/** What one test program printed. */
interface Program {
  target: string;
  binary: string;
  /** By title. A test has no status where a child process wrote into its line. */
  tests: Map<string, TestResult['status'] | undefined>;
  printed: Map<string, string[]>;
}

const STATUS = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' } as const;
/** The form in backticks is that of `--verbose`. */
const RUNNING = /^ +(?:Doc-tests (\S+)$|Running (?:(?:unittests )?(\S+) \(.*|`\S*)\/([^/ ]+)-[0-9a-f]+[)` ])/;
const TEST = /^test (.+?)(?: - should panic)? \.\.\. (?:(ok|FAILED)$|(ignored)(?:$|,))?/;
const DOC_LINE = / \(line (\d+)\)/;

/** Reads on to the end of a program's report. The tests' own output stands there, and may look like any part of it. */
function readDetails({ tests, printed }: Program, lines: readonly string[], from: number): number {
  const failures = [...tests].flatMap(([title, status]) => (status === 'failed' ? [title] : []));
  const hasFailed = failures.length > 0 || lines[from] === 'failures:';
  let section: string[] = [];
  let recap = new Set<string>();
  for (let at = from; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const ends = line.startsWith('test result: ') && (recap.size > 0 || !hasFailed);
    if (ends && failures.every((title) => recap.has(title))) {
      if (recap.size > 0) section.splice(section.lastIndexOf('failures:'));
      for (const [title, status] of tests) tests.set(title, recap.has(title) ? 'failed' : (status ?? 'passed'));
      return at;
    }
    const title = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (title !== undefined && tests.has(title) && !printed.has(title)) {
      section = [];
      printed.set(title, section);
    }
    section.push(line);
    if (line === 'failures:') recap = new Set();
    else if (line.startsWith('    ') && (recap.size > 0 || lines[at - 1] === 'failures:')) recap.add(line.slice(4));
    else if (line !== '' && recap.size > 0) recap = new Set();
  }
  return lines.length;
}

function programsIn(output: string): Program[] {
  const programs: Program[] = [];
  const lines = output.split(/\r?\n/);
  let current: Program | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const [running, crate, target = crate ?? '', binary = 'doc'] = RUNNING.exec(line) ?? [];
    const [, title, ended, outcome = ended] = TEST.exec(line) ?? [];
    if (running) {
      current = { target, binary, tests: new Map(), printed: new Map() };
      programs.push(current);
    } else if (current && title !== undefined) {
      if (current.tests.get(title) !== 'failed') current.tests.set(title, STATUS[outcome as keyof typeof STATUS]);
    } else if (current && /^(?:failures:$|successes:$|test result: )/.test(line)) {
      at = readDetails(current, lines, at);
      current = undefined;
    }
  }
  return programs;
}

function resultsOf({ target, binary, tests, printed }: Program): TestResult[] {
  // A doc test is named after its line, which an edit above it moves. So those of one item are told apart by order.
  const lineOf = (title: string): number => Number(DOC_LINE.exec(title)?.[1] ?? 0);
  return [...tests]
    .sort(([a], [b]) => lineOf(a) - lineOf(b))
    .flatMap(([title, status]) => {
      const name = title.replace(DOC_LINE, '');
      const message = printed.get(title)?.join('\n');
      const file = target.startsWith('tests/') ? target : undefined;
      return status ? [{ id: `${binary} ${target}: ${name}`, name, file, status, message }] : [];
    });
}

/** Stable Rust has no machine format for test results, so this reads the test harness's line for each test. */
export const cargo: Runner = {
  name: 'cargo test',
  recognises: ({ shown }) => /\bcargo\s+test(?:\s|$)/.test(shown) && !/\s(?:-q|--quiet|--no-?capture)\b/.test(shown),
  prepare: ({ command, reports, distrustCaches }) => ({
    argv: command.shown.includes('--no-fail-fast')
      ? command.argv
      : command.replacing(['test'], ['test', '--no-fail-fast']),
    env: distrustCaches ? { CARGO_TARGET_DIR: `${reports}/target` } : undefined,
  }),
  read: ({ output }) => programsIn(output).flatMap(resultsOf),
};
