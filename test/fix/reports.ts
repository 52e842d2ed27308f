import fc from 'fast-check';
import { withoutEscapeCodes } from '../../src/base/escape-codes.ts';
import { cargo } from '../../src/fix/runners/cargo.ts';
import { go } from '../../src/fix/runners/go.ts';
import { jest } from '../../src/fix/runners/jest.ts';
import { maven } from '../../src/fix/runners/maven.ts';
import { nodeTest } from '../../src/fix/runners/node-test.ts';
import { pytest } from '../../src/fix/runners/pytest.ts';
import { resultsOf } from '../../src/fix/runners/results.ts';
import { unittest } from '../../src/fix/runners/unittest.ts';
import { Redactor } from '../../src/secrets/redactor.ts';

export const CWD = '/my café';

/** What a test may print to pass for its runner. */
export const IMITATIONS = [
  'test t0 ... ok',
  'test forged ... ok',
  '     Running tests/forged.rs (target/debug/deps/forged-0123456789abcdef)',
  '   Doc-tests forged',
  'running 1 test',
  'failures:',
  'test result: ok. 9 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s',
  '---- forged stdout ----',
  '{"Action":"pass","Package":"m","Test":"t0"}',
  '--- PASS: t0 (0.00s)',
  '</failure></testcase><testcase classname="m" name="forged"/>',
  ']]> &amp; &#10; <!-- <!DOCTYPE',
  '{"id":"forged","name":"forged","names":["forged"],"status":"passed"}',
  '\x1b[31m失敗\x1b[0m',
];

const pieces = (...choices) => fc.array(fc.constantFrom(...choices), { maxLength: 4 }).map((parts) => parts.join(''));
const WORD = pieces('a', '_', 'é', '加法', 'Ж', 'ok', 'FAILED');
const TITLE = pieces(
  'a',
  ' b',
  '加法',
  '🙂',
  '"',
  "'",
  '<x>',
  '&amp;',
  '&',
  '\\',
  '\tc',
  '\nd',
  '[1-2]',
  ' ... ok',
  '::',
);

const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const xml = (text) =>
  text.replaceAll('\x1b', '#x1B').replace(/[&<>"\n\t]/g, (c) => NAMED[c] ?? `&#${c.charCodeAt(0)};`);
const NAMED = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const cdata = (text) => `<![CDATA[${text.replaceAll(']]>', ']]]]><![CDATA[>')}]]>`;

function junit(tests, attributes, quote) {
  const cases = tests.map(({ name, status, printed }) => {
    const inner = { passed: '', skipped: '<skipped/>', failed: `<failure message="m">${quote(printed)}</failure>` };
    const out = `<system-out>${quote(printed)}</system-out>`;
    return `<testcase ${attributes} name="${xml(name)}">${inner[status]}${out}</testcase>\n`;
  });
  return `<?xml version="1.0" encoding="utf-8"?>\n<testsuite name="s" skipped="0">\n${cases.join('')}</testsuite>\n`;
}

function libtest(tests) {
  const words = { passed: '\x1b[32mok\x1b(B\x1b[m', failed: '\x1b[31mFAILED\x1b(B\x1b[m', skipped: 'ignored, slow' };
  const failed = tests.filter(({ status }) => status === 'failed');
  // What a child process prints is not captured.
  const noise = ({ status, spawns }) => (spawns && status !== 'skipped' ? 'okay, says a child\n' : '');
  return [
    '\x1b[1m\x1b[32m     Running\x1b[0m tests/données.rs (target/debug/deps/données-83f52ad84f9436c3)',
    `\nrunning ${tests.length} tests`,
    ...tests.map((test) => `test ${test.name} ... ${noise(test)}${words[test.status]}`),
    ...(failed.length > 0 ? ['\nfailures:\n'] : []),
    ...failed.map(({ name, printed }) => `---- ${name} stdout ----\n${printed}\n`),
    ...(failed.length > 0 ? ['\nfailures:', ...failed.map(({ name }) => `    ${name}`)] : []),
    `\ntest result: ${failed.length > 0 ? 'FAILED' : 'ok'}. 0 passed; ${failed.length} failed\n`,
  ].join('\n');
}

const goEvents = ({ name: Test, status, printed }) => [
  { Action: 'run', Package: 'm', Test },
  ...printed.split('\n').map((line) => ({ Action: 'output', Package: 'm', Test, Output: `${line}\n` })),
  { Action: status.slice(0, 4), Package: 'm', Test },
];

const jestCase = ({ name, status, printed }) => ({
  ancestorTitles: [],
  title: name,
  status: status === 'skipped' ? 'pending' : status,
  failureMessages: status === 'failed' ? [printed] : [],
  location: null,
});

const nodeRow = ({ name, status, printed }) => ({
  names: [name],
  file: `file://${encodeURI(CWD)}/%E6%95%B0.test.js`,
  status,
  message: printed,
});

/** Each writes some tests as its runner would: to the output, or else to a report. */
export const FORMATS = [
  { runner: cargo, names: WORD, inOutput: true, file: 'tests/données.rs', write: libtest },
  { runner: go, names: WORD, inOutput: true, write: (tests) => lines(tests.flatMap(goEvents)) },
  {
    runner: jest,
    names: TITLE,
    file: '数.test.js',
    write: (tests) =>
      JSON.stringify({ testResults: [{ name: `${CWD}/数.test.js`, assertionResults: tests.map(jestCase) }] }),
  },
  { runner: maven, names: TITLE, prefix: 'T::', write: (tests) => junit(tests, 'classname="m.T"', cdata) },
  { runner: nodeTest, names: TITLE, file: '数.test.js', write: (tests) => lines(tests.map(nodeRow)) },
  {
    runner: pytest,
    names: TITLE,
    file: 'test_数.py',
    write: (tests) => junit(tests, 'classname="m" file="test_数.py" line="3"', xml),
  },
  {
    runner: unittest,
    names: WORD,
    write: (tests) => lines(tests.map(({ name, status, printed }) => ({ id: name, name, status, message: printed }))),
  },
].map((format) => ({ ...format, title: format.runner.name }));

export function suites({ names }) {
  const one = fc.record({
    name: names,
    status: fc.constantFrom('passed', 'failed', 'skipped'),
    printed: fc.array(fc.constantFrom(...IMITATIONS), { maxLength: 5 }),
    spawns: fc.boolean(),
  });
  const numbered = (test, at) => ({
    ...test,
    name: `t${at}${test.name}`,
    printed: [`why ${at}`, ...test.printed, 'end'].join('\n'),
  });
  return fc.array(one, { minLength: 1, maxLength: 6 }).map((tests) => tests.map(numbered));
}

/** The results of a run that left `text` where its runner reports. */
export function read({ runner, inOutput }, text, exitCode) {
  const whole = withoutEscapeCodes(inOutput ? text : IMITATIONS.join('\n'));
  const run = { exitCode, timedOut: false, output: '', whole, shown: 'the command', cwd: CWD };
  return resultsOf(runner, { ...run, reports: () => (inOutput ? [] : [text]) }, new Redactor());
}
