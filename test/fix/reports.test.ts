import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { brokenEnvironment } from '../../src/fix/broken-environment.ts';
import { framesIn } from '../../src/fix/locate/frames.ts';
import { compare, isGreen } from '../../src/fix/proof/compare.ts';
import { runnerFor } from '../../src/fix/runners/index.ts';
import { withPlainPaths } from '../../src/fix/runners/plain-text.ts';
import { testCommand } from '../../src/fix/test-command.ts';
import { CWD, FORMATS, IMITATIONS, read, suites } from './reports.ts';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 7, numRuns: 100 });
const failed = (results) => results.filter(({ status }) => status === 'failed');

describe.each(FORMATS)('$title', (format) => {
  const failing = suites(format).filter((tests) => failed(tests).length > 0);

  test('a report gives each test its own name, verdict and reason', () => {
    holds(suites(format), fc.constantFrom('\n', '\r\n'), (tests, ending) => {
      const results = read(format, format.write(tests).replaceAll('\n', ending), failed(tests).length);
      expect(results.map(({ name, status, file }) => ({ name, status, file }))).toEqual(
        tests.map(({ name, status }) => ({ name: (format.prefix ?? '') + name, status, file: format.file })),
      );
      for (const [at, { status, message }] of results.entries()) {
        if (status !== 'failed') continue;
        expect(message).toMatch(new RegExp(`why ${at}\\n(?:.*\\n)*end`));
        expect(message).not.toContain('\x1b');
      }
    });
  });

  test('no failing test passes in a report that is cut short, even with exit code 0', () => {
    holds(failing, fc.nat(), (tests, cut) => {
      const text = format.write(tests);
      const before = read(format, text, 1);
      const baseline = { run: { results: before }, failing: failed(before), flaky: [] };
      // Right before a failure is where a cut could hide it.
      for (const end of [cut % text.length, text.lastIndexOf('<failure')]) {
        const standing = compare(baseline, { results: read(format, text.slice(0, end), 0) });
        expect(isGreen(standing)).toBe(false);
        expect(baseline.failing.filter(({ id }) => standing.passed.has(id))).toEqual([]);
      }
    });
  });

  test('a run that failed has a failure, whatever is spliced into its report', () => {
    const forged = fc.record({ id: fc.constant('x'), name: fc.constant('x'), status: fc.constant('failed') });
    const odd = fc.dictionary(fc.constantFrom('message', 'file', 'line', 'names', 'Package', 'Output'), fc.jsonValue());
    const row = fc.tuple(forged, odd).map(([a, b]) => `\n${JSON.stringify({ ...a, ...b })}\n`);
    const junk = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom(...IMITATIONS), row);
    holds(suites(format), fc.nat(), fc.nat(), junk, (tests, a, b, inserted) => {
      const text = format.write(tests);
      for (const damaged of [inserted, text.slice(0, a % text.length) + inserted + text.slice(b % text.length)]) {
        const results = read(format, damaged, 1);
        expect(failed(results)).not.toEqual([]);
        for (const { file = '', message = '' } of results)
          expect([typeof file, typeof message]).toEqual(['string', 'string']);
      }
    });
  });
});

test("cargo's doc tests of one item keep their ids, in whatever order they end", () => {
  const [first, second] = ['test src/lib.rs - a (line 9) ... ok', 'test src/lib.rs - a (line 14) ... FAILED'];
  const idOfFailure = (...order) => failed(read(FORMATS[0], ['   Doc-tests x', ...order].join('\n'), 1))[0].id;
  expect(idOfFailure(first, second)).toBe(idOfFailure(second, first));
});

test("with --verbose, a cargo test's id does not hold the folder that it was built in", () => {
  const [{ id }] = read(FORMATS[0], '     Running `/tmp/any/debug/deps/x-68f09d4456152517`\ntest a ... ok', 0);
  expect(id).toBe('x : a');
});

test("a frame is found in each language's form, whatever its file is called", () => {
  const name = fc.constantFrom('a', 'two words', '計算', 'données', 'देव', 'a+b', '[id]');
  holds(name, fc.integer({ min: 1, max: 9999 }), (stem, line) => {
    const path = `${CWD}/src/${stem}.x`;
    const absolute = [
      `  at f (file://${encodeURI(path)}:${line}:7)`,
      `  File "${path}", line ${line}, in f`,
      `[ERROR] ${path}:[${line},2]`,
    ];
    const relative = [
      `src/${stem}.x:${line}: in f`,
      ` --> ./src/${stem}.x:${line}:1`,
      `src/${stem}.x(${line},3): error`,
      `\tat m.T.f(${stem}.x:${line})`,
    ];
    for (const text of [...absolute, ...(/[ [] ?/.test(stem) ? [] : relative)])
      expect(framesIn(withPlainPaths(text), [`${CWD}/src/other.x`, path])).toEqual([{ path, line }]);
  });
});

test('a wrong import of a module of the project is a bug, whatever its name', () => {
  const failure = { whole: true, message: "ModuleNotFoundError: No module named 'données.somme'" };
  expect(brokenEnvironment([failure], (module) => module === 'données.somme')).toBeUndefined();
});

test.each([
  ['python3 -W error -m unittest', true],
  [['/my café/bin/python', '-m', 'unittest'], true],
  ['coverage run -m unittest', false],
])('%j is read as unittest only if it can be made to report', (given, reports) => {
  const command = testCommand(given, CWD);
  const prepared = runnerFor(command)?.prepare({ command, reports: '/r' });
  expect(prepared?.argv.join(' ').includes('BUGBUSTER_REPORT')).toBe(reports || undefined);
});
