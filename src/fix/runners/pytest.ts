import { readJunit } from './junit.ts';
import { pythonCanary, pythonEnvironment, pythonSyntaxCheck } from './python.ts';
import { filesOf, type Runner, type TestResult } from './runner.ts';

export const pytest: Runner = {
  name: 'pytest',
  recognises: ({ text }) => /\b(?:pytest|py\.test)(?:\s|$)/.test(text),
  prepare(request) {
    const { command, reports, only } = request;
    // The xunit1 family is the one that names each test's file.
    const options = `--junitxml=${reports}/pytest.xml -o junit_family=xunit1 -o cache_dir=${reports}/cache --tb=short`;
    return {
      argv: command.withArguments(/pytest(?:\s+-\S+)*\s*$/.test(command.last) ? filesOf(only) : []),
      env: { ...pythonEnvironment(request), PYTEST_ADDOPTS: `${options} --continue-on-collection-errors` },
    };
  },
  read: ({ reports }) =>
    reports.flatMap(readJunit).flatMap(({ className, name, file, line, ...rest }): TestResult[] => {
      // A module that could not be collected has no class name.
      if (!className) return name ? [{ ...rest, id: file ?? name, name: file ?? name, file, whole: true }] : [];
      // A doctest is named after its module, and its file is source code.
      if (/^\w+\.|^(?!test)\w+$/.test(name) && file?.endsWith('.py') && !/test/.test(file))
        return [{ ...rest, id: `${className}::${name}`, name }];
      return [{ ...rest, id: `${className}::${name}`, name, file, line: line === undefined ? undefined : line + 1 }];
    }),
  canary: pythonCanary,
  syntaxCheck: pythonSyntaxCheck,
};
