import { relative } from 'node:path';
import { type RunOutput, type TestResult, throwsIfAllDo } from './runner.ts';

interface FileReport {
  name: string;
  status: string;
  message?: string;
  assertionResults: {
    ancestorTitles: string[];
    title: string;
    status: string;
    failureMessages?: string[] | null;
    location?: { line: number } | null;
  }[];
}

/** Jest's JSON report, which Vitest writes too. */
export function readJestReport({ reports, cwd }: RunOutput): TestResult[] {
  const files = reports.flatMap((report): FileReport[] => JSON.parse(report).testResults);
  return files.flatMap(({ name: path, status, message, assertionResults }) => {
    const file = relative(cwd, path);
    const results = assertionResults.map((test): TestResult => {
      const name = [...test.ancestorTitles.filter(Boolean), test.title].join(' > ');
      const outcome = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
      const why = test.failureMessages?.join('\n');
      return { id: `${file}: ${name}`, name, file, line: test.location?.line, status: outcome, message: why };
    });
    const unexplained = status === 'failed' && !results.some((result) => result.status === 'failed');
    return unexplained ? [...results, { id: file, name: file, file, status: 'failed', message, whole: true }] : results;
  });
}

export function expectCanary(name: string, file: string): string {
  const assertions = ['toBe', 'toEqual', 'toStrictEqual'].map((matcher) => `expect(0).${matcher}(1)`);
  return `;${/(?<![.\w])test[(.]/.test(file) ? 'test' : 'it'}('${name}', () => ${throwsIfAllDo(assertions)});`;
}
