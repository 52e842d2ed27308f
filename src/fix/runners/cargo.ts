import type { Runner, TestResult } from './runner.ts';

const STATUS = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' } as const;

/** Stable Rust has no machine format for test results, so this reads the test harness's line for each test. */
export const cargo: Runner = {
  name: 'cargo test',
  recognises: ({ shown }) => /\bcargo\s+test(?:\s|$)/.test(shown) && !/\s(?:-q|--quiet|--nocapture)\b/.test(shown),
  prepare: ({ command, reports, distrustCaches }) => ({
    argv: command.shown.includes('--no-fail-fast')
      ? command.argv
      : command.replacing(['test'], ['test', '--no-fail-fast']),
    env: distrustCaches ? { CARGO_TARGET_DIR: `${reports}/target` } : undefined,
  }),
  read: ({ output }) =>
    output
      .split(/^(?= +(?:Running|Doc-tests) )/m)
      .slice(1)
      .flatMap((part) => {
        const [, target = '', binary = 'doc'] =
          /(?:Running (?:unittests )?|Doc-tests )(\S+)(?: \(.*\/([\w-]+)-[0-9a-f]+\))?/.exec(part) ?? [];
        const [list = '', ...details] = part.split(/^---- /m);
        return [...list.matchAll(/^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)/gm)].map(
          ([, title = '', outcome]): TestResult => {
            // A doc test is named after its line, which an edit above it moves.
            const name = title.replace(/ \(line \d+\)/, '');
            const message = details.find((detail) => detail.startsWith(`${title} `))?.split(/^failures:$/m)[0];
            const file = target.startsWith('tests/') ? target : undefined;
            return { id: `${binary} ${target}: ${name}`, name, file, status: STATUS[outcome as 'ok'], message };
          },
        );
      }),
};
