import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { monotonicMs } from '../base/clock.ts';
import { commandLine } from '../base/command-line.ts';
import type { FixContext } from './context.ts';
import { ownCommand, type Ran } from './own-calls.ts';
import { runnerFor } from './runners/index.ts';
import { readReports, reportFolders } from './runners/reports.ts';
import { resultsOf } from './runners/results.ts';
import type { Runner, TestResult } from './runners/runner.ts';
import type { TestCommand } from './test-command.ts';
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
      const began = monotonicMs();
      const ran = await ownCommand(this.#context, { name: 'test', summary: command.shown, ...job, seconds: limit });
      const took = (monotonicMs() - began) / 1000;
      const ended = { ...ran, shown: command.shown, cwd: commands.cwd, reports: () => this.#reports(onHost, unique) };
      const { whole, ...shown } = ran;
      return { ...shown, seconds: took, results: resultsOf(runner, ended, commands.redactor) };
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

  #reports(folder: string, unique: string): string[] {
    const below = this.runner?.reportsBelow;
    if (below === undefined) return readReports(folder);
    const folders = reportFolders(this.#context.commands.cwd, below);
    return folders.flatMap((found) => readReports(found, (name) => name.endsWith(`${unique}.xml`)));
  }
}
