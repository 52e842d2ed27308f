import { describe, expect, test } from 'vitest';
import { failureText } from '../../src/fix/attempts/evidence.ts';
import { brokenEnvironment } from '../../src/fix/broken-environment.ts';
import { framesIn } from '../../src/fix/locate/frames.ts';
import { isWorse } from '../../src/fix/proof/checks.ts';
import { compare, describeStanding } from '../../src/fix/proof/compare.ts';
import { addedSpecialCases } from '../../src/fix/proof/special-cases.ts';
import { tamperingIn } from '../../src/fix/proof/tampering.ts';
import { CWD, FORMATS, read } from '../fix/reports.ts';

// At these sizes, anything slower than linear outlasts the suite.
const MB = 1024 * 1024;
const filled = (unit, bytes) => unit.repeat(bytes / unit.length);
const UNITS = [
  ' ',
  '\n',
  'a',
  'a.',
  '/a-0',
  ';#',
  '&',
  '"',
  '<a ',
  '{',
  'test ',
  ' ... ',
  '---- ',
  'file:///%',
  '    x\n',
];

describe.each(FORMATS)('$title', (format) => {
  const failure = (name, printed) => format.write([{ name, status: 'failed', printed }]);

  test('10 MB of failing tests', () => {
    const count = Math.ceil((10 * MB) / 150);
    const tests = Array.from({ length: count }, (_, at) => ({
      name: `t${at}`,
      status: 'failed',
      printed: 'why '.repeat(25),
    }));
    const results = read(format, format.write(tests), 1);
    expect(results).toHaveLength(count);
    const run = { results: results.map((result) => ({ ...result, status: 'passed' })) };
    expect(describeStanding(compare({ run, failing: [], flaky: [] }, { results }))).toContain(`${count - 5} more`);
  });

  test.each(UNITS)('5 MB of %j', (unit) => {
    // A format may escape the text, and it is the report that should have this size.
    const growth = failure('t', filled(unit, 10_000)).length / 10_000;
    const long = filled(unit, (5 * MB) / growth);
    const around = ['\x1b', '<a b="', '     Running a (', '{"'].map((start) => start + filled(unit, 5 * MB));
    expect(read(format, failure('t', long), 1)).toMatchObject([{ name: `${format.prefix ?? ''}t` }]);
    for (const text of [failure('t', long), failure(`t${long}t`, 'why'), ...around]) {
      const failing = read(format, text, 1).filter(({ status }) => status === 'failed');
      expect(failing).not.toEqual([]);
      for (const { id, message = '' } of failing) {
        expect(id.length + message.length).toBeLessThan(10_000);
        expect(framesIn(message, [`${CWD}/b.js`])).toEqual([]);
        expect(failureText(message, CWD).length).toBeLessThan(2000);
        expect(brokenEnvironment([{ message, whole: true }], () => false)).toBeUndefined();
      }
    }
  });
});

test.each([...UNITS, '.a', 'x === 3 ', 'if (x === 3) y;\n', 'NODE_OPTIONS\n', '/*', '\\"', '1', '#[test]\n', '>>> \n'])(
  "5 MB of %j in a source file or a lint's output",
  (unit) => {
    const long = filled(unit, 5 * MB);
    for (const name of ['a.js', 'a.rs']) {
      const changes = [{ name, before: () => long, after: () => long }];
      expect(tamperingIn(changes, false)).toBeUndefined();
      expect(addedSpecialCases(changes)).toEqual([]);
    }
    const check = { ran: { exitCode: 1, whole: long } };
    expect(isWorse(check, check)).toBe(false);
  },
);
