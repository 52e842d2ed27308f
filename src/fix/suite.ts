import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { FixContext } from './context.ts';
import { ownCommand, type Ran } from './own-calls.ts';
import { runnerFor } from './runners/index.ts';
import { readReports, reportFolders } from './runners/reports.ts';
import type { Runner, TestResult } from './runners/runner.ts';
import { commandLine, type TestCommand } from './test-command.ts';
import type { FileChange, Tree } from './tree.ts';

export interface TestRun extends Omit<Ran, 'whole'> {
  results: TestResult[];
  seconds: number;
  /** What the run wrote in the project. It has been taken back. */
  written: FileChange[];
}

export interface RunOptions {
  only?: readonly TestResult[];
  seconds?: number;
  distrustCaches?: boolean;
}

const MAX_MESSAGE = 8000;
const SYNTAX_SECONDS = 30;

export const withStatus = ({ results }: TestRun, wanted: TestResult['status']): TestResult[] =>
  results.filter(({ status }) => status === wanted);

/** The project's tests. */
export class Suite {
  readonly command: TestCommand;
  readonly runner: Runner | undefined;
  readonly #context: FixContext;
  readonly #tree: Tree;

  constructor(context: FixContext, tree: Tree, command: TestCommand) {
    this.command = command;
    this.runner = runnerFor(command);
    this.#context = context;
    this.#tree = tree;
  }

  async run({ only, seconds, distrustCaches = false }: RunOptions = {}): Promise<TestRun> {
    const { command, runner } = this;
    const { commands, config } = this.#context;
    // A job of the model's could change files or reports while the tests run.
    if (commands.sandbox.hasBackgroundJobs()) await commands.sandbox.stop();
    const unique = `bugbuster-${randomUUID()}`;
    const reports = join(await commands.sandbox.tmp(), unique);
    const onHost = join(commands.sandbox.hostTmp, unique);
    mkdirSync(onHost);
    const job = runner?.prepare({ command, reports, only, distrustCaches }) ?? { argv: command.argv };
    const limit = Math.min(seconds ?? Number.POSITIVE_INFINITY, config.tools.test_timeout);

    const [run, written] = await this.#tree.leavingNoTrace(async () => {
      const began = performance.now();
      const ran = await ownCommand(this.#context, { name: 'test', summary: command.shown, ...job, seconds: limit });
      const { whole, ...shown } = ran;
      return { ...shown, seconds: (performance.now() - began) / 1000, results: this.#results(ran, onHost, unique) };
    });
    rmSync(onHost, { recursive: true, force: true });
    return { ...run, written };
  }

  /** The parser's words on the first of some files that does not parse. */
  async syntaxError(files: readonly string[]): Promise<string | undefined> {
    for (const file of files) {
      const argv = this.runner?.syntaxCheck?.(file, this.command);
      if (!argv) continue;
      const summary = commandLine([this.#context.workspace.access.display(file)]);
      const ran = await ownCommand(this.#context, { name: 'syntax', summary, argv, seconds: SYNTAX_SECONDS });
      if (ran.exitCode !== 0 && /SyntaxError|IndentationError|TabError/.test(ran.output)) return ran.output;
    }
    return undefined;
  }

  #results(ran: Ran, folder: string, unique: string): TestResult[] {
    const { redactor } = this.#context.commands;
    const repeats = new Map<string, number>();
    const results = this.#read(ran, folder, unique).map((result): TestResult => {
      const repeat = repeats.get(result.id) ?? 0;
      repeats.set(result.id, repeat + 1);
      const message = result.message && redactor.redactSlice(result.message, 0, MAX_MESSAGE);
      return { ...result, id: repeat > 0 ? `${result.id} (${repeat + 1})` : result.id, message };
    });
    // The exit code has the last word: no report can make a run pass that did not.
    const unexplained = ran.exitCode !== 0 && !results.some(({ status }) => status === 'failed');
    if (!unexplained && !ran.timedOut) return results;
    const { shown } = this.command;
    return [...results, { id: shown, name: shown, status: 'failed', message: ran.output, whole: true }];
  }

  #read({ whole: output }: Ran, folder: string, unique: string): TestResult[] {
    const { runner } = this;
    const { cwd } = this.#context.commands;
    try {
      const reports = runner?.reportsBelow
        ? reportFolders(cwd, runner.reportsBelow).flatMap((found) =>
            readReports(found, (name) => name.endsWith(`${unique}.xml`)),
          )
        : readReports(folder);
      const results = runner?.read({ output, reports, cwd }) ?? [];
      return results.filter(({ id, name }) => typeof id === 'string' && typeof name === 'string');
    } catch {
      // A damaged report shows that no test passed.
      return [];
    }
  }
}
