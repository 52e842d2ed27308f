import { XMLParser } from 'fast-xml-parser';
import type { TestResult } from './runner.ts';

type Detail = { message?: string; '#text'?: string } | string;

interface Element {
  testsuites?: Element[];
  testsuite?: Element[];
  testcase?: (Partial<Record<'name' | 'classname' | 'file' | 'line', string>> &
    Partial<Record<'failure' | 'error' | 'skipped', Detail[]>>)[];
}

export interface JunitCase extends Pick<TestResult, 'name' | 'status' | 'file' | 'line' | 'message'> {
  className: string;
}

const textOf = (detail: Detail): string =>
  typeof detail === 'string' ? detail : (detail['#text'] ?? detail.message ?? '');

/** The test cases of a JUnit XML report. Throws for one that was cut short, in which a case may lack its failure. */
export function readJunit(xml: string): JunitCase[] {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '',
    parseTagValue: false,
    // Without this, `&#10;` and its kind stay as they are.
    htmlEntities: true,
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  const casesOf = ({ testsuites = [], testsuite = [], testcase = [] }: Element): JunitCase[] => [
    ...[...testsuites, ...testsuite].flatMap(casesOf),
    ...testcase.map(({ name = '', classname = '', file, line, failure = [], error = [], skipped }): JunitCase => {
      const faults = [...failure, ...error];
      const status = faults.length > 0 ? 'failed' : skipped ? 'skipped' : 'passed';
      const message = faults.map(textOf).join('\n');
      return { name, className: classname, file, line: line ? Number(line) : undefined, status, message };
    }),
  ];
  return casesOf(parser.parse(xml, true));
}
