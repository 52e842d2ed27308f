import { relative } from 'node:path';
import { withPlainPaths } from './plain-text.ts';
import { jsonLines, type Runner, type TestResult, throwsIfAllDo } from './runner.ts';

interface Row {
  names: string[];
  file?: string;
  line?: number;
  status: TestResult['status'];
  message?: string;
}

/** Node's own formats leave out each test's file, so this reporter writes what its events hold. */
const reporter = (folder: string): string => `
import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
export default async function* (events) {
  const names = [], printed = new Map();
  for await (const { type, data } of events) {
    // Newer versions of Node name the file of printed text by a relative path.
    const from = type === 'test:stderr' && resolve(data.file ?? '');
    if (from) printed.set(from, ((printed.get(from) ?? '') + data.message).slice(-8000));
    if (type === 'test:start') names.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const error = data.details?.error, cause = error?.cause ?? error;
    if (['subtestsFailed', 'cancelledByParent'].includes(error?.failureType)) continue;
    if (!error && data.details?.type === 'suite') continue;
    const status = data.skip || data.todo ? 'skipped' : error ? 'failed' : 'passed';
    const message = error && (cause?.stack ?? printed.get(data.file) ?? String(cause));
    const row = { names: [...names.slice(0, data.nesting), data.name], file: data.file, line: data.line, status, message };
    appendFileSync(${JSON.stringify(folder)} + '/' + process.pid + '.jsonl', JSON.stringify(row) + '\\n');
  }
}`;

export const nodeTest: Runner = {
  name: 'node:test',
  recognises: ({ text }) => /\b(?:node|tsx)\b[^&|;\n]*\s--test(?:\s|$)/.test(text),
  prepare({ command, reports }) {
    const module = `data:text/javascript;base64,${Buffer.from(reporter(reports)).toString('base64')}`;
    // With more than one reporter, Node wants a destination for each, and takes them in order.
    const stdout = '--test-reporter-destination=stdout';
    const options = [`--test-reporter=${module}`, stdout];
    if (!command.text.includes('--test-reporter')) options.push('--test-reporter=spec');
    if (!command.text.includes('--test-reporter-destination')) options.push(stdout);
    return { argv: command.argv, env: { NODE_OPTIONS: options.join(' ') } };
  },
  read: ({ reports, cwd }) =>
    jsonLines<Row>(reports.join('\n')).flatMap(({ names, file = '', line, status, message }): TestResult[] => {
      const path = relative(cwd, withPlainPaths(file));
      const name = names.join(' > ');
      if (name !== file && name !== path) return [{ id: `${path}: ${name}`, name, file: path, line, status, message }];
      // A file that ends before its first test is reported as one test that passed.
      return status === 'failed' ? [{ id: path, name: path, file: path, status, message, whole: true }] : [];
    }),
  canary(name, file) {
    const load = /^import\b/m.test(file)
      ? `import ${name}t from 'node:test'; import ${name}a from 'node:assert';`
      : `const ${name}t = require('node:test'), ${name}a = require('node:assert');`;
    const calls = ['equal', 'strictEqual', 'deepEqual', 'deepStrictEqual', 'ok'].map((method) => `${method}(0, 1)`);
    const assertions = calls.flatMap((call) => [`${name}a.${call}`, `${name}a.strict.${call}`]);
    return `;${load} ${name}t('${name}', () => ${throwsIfAllDo(assertions)});`;
  },
  syntaxCheck: (file, { text }) =>
    /\.[cm]?js$/.test(file) && !/tsx|--import|--loader|--require/.test(text) ? ['node', '--check', file] : undefined,
};
