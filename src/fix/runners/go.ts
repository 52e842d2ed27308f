import { jsonLines, type Runner, type TestResult } from './runner.ts';

interface GoEvent {
  Action: string;
  Package?: string;
  Test?: string;
  Output?: string;
}

/** Every package that fails repeats the compiler's words, so only their start is kept. */
const MAX_COMPILER = 6000;
const STATUS: Record<string, TestResult['status'] | undefined> = { pass: 'passed', fail: 'failed', skip: 'skipped' };

export const go: Runner = {
  name: 'go test',
  recognises: ({ shown }) => /\bgo\s+test(?:\s|$)/.test(shown),
  prepare({ command, only }) {
    const names = [...new Set(only?.map(({ name }) => name.split('/')[0]))];
    const filter = names.length > 0 ? [`-run=^(${names.join('|')})$`] : [];
    // `-count=1` turns off the cache of results.
    return { argv: command.replacing(['test'], ['test', '-json', '-count=1', ...filter]) };
  },
  read({ output }) {
    const printed = new Map<string, string>();
    const results: TestResult[] = [];
    const failedIn = new Set<string>();
    // Before Go 1.24 the compiler's errors are plain text, and since then events that name no package.
    let compiler = output.replace(/(?<=^|\n)\{[^\n]*\n?/g, '').slice(0, MAX_COMPILER);
    for (const { Action, Package, Test, Output = '' } of jsonLines<GoEvent>(output)) {
      if (!Package) {
        if (compiler.length < MAX_COMPILER) compiler += Output.slice(0, MAX_COMPILER);
        continue;
      }
      const id = Test ? `${Package}: ${Test}` : Package;
      if (!Output.startsWith('=== ')) printed.set(id, (printed.get(id) ?? '') + Output);
      const status = STATUS[Action];
      if (!status) continue;
      const message = printed.get(id) ?? '';
      printed.delete(id);
      if (Test) results.push({ id, name: Test, status, message });
      if (status !== 'failed') continue;
      // A panic ends the package, and with it the tests that had yet to run.
      const cutShort = Test ? /^panic: /m.test(message) : !failedIn.has(Package);
      const name = `${Package} (whole package)`;
      if (cutShort) results.push({ id: name, name, status, message: compiler + message, whole: true });
      failedIn.add(Package);
    }
    return results;
  },
};
