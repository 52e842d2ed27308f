import { attempt } from '../../base/errors.ts';
import type { TestCommand } from '../test-command.ts';

export interface TestResult {
  /** The same in every run. */
  id: string;
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  /** Absolute, or relative to the folder that the tests ran in. */
  file?: string;
  line?: number;
  /** Why it failed, with the stack trace. */
  message?: string;
  /** Not a test, but a file that did not load, a package that did not compile, or the command as a whole. */
  whole?: boolean;
}

export interface RunRequest {
  command: TestCommand;
  /** A new, empty folder for reports, as the command sees it. Its last part is unique to this run. */
  reports: string;
  /** Only these need to run. A runner may run more. */
  only?: readonly TestResult[];
  /** The model has run commands, so compiled code in caches may not be what the source says. */
  distrustCaches: boolean;
}

export interface RunOutput {
  /** Standard output and error together. */
  output: string;
  /** The contents of the files in the reports folder. */
  reports: string[];
  cwd: string;
}

export interface Runner {
  name: string;
  recognises(command: TestCommand): boolean;
  /** The original command, with what makes it report each test. */
  prepare(request: RunRequest): { argv: readonly string[]; env?: Record<string, string> };
  /** For a runner that cannot be told where to report: the project's folders in which it does. */
  reportsBelow?: string;
  /** May throw where a report is damaged. */
  read(run: RunOutput): TestResult[];
  /** Code for the end of a test file: a test that fails unless one of the framework's assertions has been disarmed. */
  canary?(name: string, file: string): string;
  /** A command that fails where a file does not parse. Compiled languages need none: their test run starts with one. */
  syntaxCheck?(file: string, command: TestCommand): string[] | undefined;
}

/** The lines of some text that are JSON objects. */
export function jsonLines<T>(text: string): T[] {
  const lines = text.split('\n').filter((line) => line.startsWith('{"') && line.trimEnd().endsWith('}'));
  return lines.flatMap((line) => attempt(() => JSON.parse(line)) ?? []);
}

/** The files to name, so that only they run. */
export function filesOf(only: RunRequest['only']): string[] {
  return [...new Set(only?.flatMap(({ file }) => file ?? []))];
}

/** The body of a JavaScript canary. It throws only if each of the false `assertions` does. */
export function throwsIfAllDo(assertions: readonly string[]): string {
  return `{ ${assertions.map((assertion) => `try { ${assertion}; return; } catch {}`).join(' ')} throw new Error(); }`;
}
