import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { digest } from '../../base/digest.ts';
import { Stop } from '../../protocol/events.ts';
import type { Author } from '../../workspace/undo/journal.ts';
import { announce, type FixContext, listed } from '../context.ts';
import { locate } from '../locate/suspects.ts';
import type { TestResult } from '../runners/runner.ts';
import { type Suite, withStatus } from '../suite.ts';
import type { FileChange, Tree } from '../tree.ts';
import { testsCanFail } from './canary.ts';
import { type Check, isWorse, runCheck } from './checks.ts';
import { type Baseline, compare, describeStanding, isGreen, type Standing } from './compare.ts';
import { changedDependency } from './dependencies.ts';
import { inlineTests } from './inline-tests.ts';
import { addedSpecialCases, hardCoding, isAskedFor } from './special-cases.ts';
import { tamperingIn } from './tampering.ts';
import type { TestFiles } from './test-files.ts';

/** What is known before the first edit. */
export interface Case {
  context: FixContext;
  tree: Tree;
  suite: Suite;
  files: TestFiles;
  baseline: Baseline;
  checks: Check[];
  /** The tree as the user left it. */
  origin: Author;
  /** The tree as the baseline saw it: `origin`, with any test that was written to show the bug. */
  start: Author;
  model: {
    /** When it could first have changed anything. */
    since: number;
    /** A command of its own could have left anything in caches, and in the sandbox's home and `$TMPDIR`. */
    ranCommands: boolean;
  };
  description?: string;
}

export interface Proof {
  standing: Standing;
  checks: Check[];
}

export type Verdict =
  | { kind: 'proven'; proof: Proof }
  | { kind: 'failing'; standing: Standing }
  /** `reason` is in bugbuster's words, and `output` in a program's. */
  | { kind: 'rejected'; reason: string; output?: string }
  /** The source is as it was at the start. */
  | { kind: 'unchanged' };

/** A suite that takes longer than this is first run for its failing tests alone. */
const NARROW_AFTER_SECONDS = 5;
const HANG = { factor: 10, leastSeconds: 20 };
const FLAKY_TRIES = 5;
/** A command that ends at its first failure has not shown all of its tests. */
const STOPS_EARLY = /&&|\s(?:-x|--exitfirst|--maxfail|--bail|--?failfast)\b/;

/** Decides whether the tree as it stands is a fix. It takes nobody's word. */
export class Judge {
  /** The changes to tests and their settings that were taken back. */
  readonly discarded = new Set<string>();
  /** The attempt with the most tests passing so far. */
  best?: { diff: string; passed: number; why: string };
  readonly #case: Case;
  readonly #verdicts = new Map<string, Verdict>();

  constructor(known: Case) {
    this.#case = known;
  }

  /** Puts back all but the source, and gives the names of the tests and settings among that. */
  async restoreTests(): Promise<string[]> {
    const { tree, files, start } = this.#case;
    const changes = await tree.changesSince(start);
    const foreign = changes.filter(({ path, ignored }) => ignored || files.roleOf(path) !== 'source');
    if (foreign.length > 0) await tree.revert(start, foreign);
    const names = foreign.flatMap(({ name, ignored }) => (ignored ? [] : [name]));
    for (const name of names) this.discarded.add(name);
    return names;
  }

  /** The same source is never tested twice. */
  async judge(): Promise<Verdict> {
    const { tree, start, origin } = this.#case;
    await this.restoreTests();
    const changes = await tree.changesSince(start);
    if (changes.length === 0) return { kind: 'unchanged' };
    const key = digest(changes.map(({ stamp }) => stamp).join('\n'));
    const known = this.#verdicts.get(key);
    if (known) return known;

    const verdict = await this.#test(changes);
    this.#verdicts.set(key, verdict);
    if (verdict.kind !== 'proven') announce(this.#case.context, 'verify', whyNot(verdict));
    const passed = verdict.kind === 'failing' ? verdict.standing.passed.size : -1;
    if (verdict.kind !== 'proven' && (!this.best || passed > this.best.passed))
      this.best = { diff: await tree.diffSince(origin), passed, why: whyNot(verdict) };
    return verdict;
  }

  /** Throws where installed packages were changed: from then on, no run of the tests proves anything. */
  checkDependencies(): void {
    const { context, model } = this.#case;
    const changed = changedDependency(context.workspace.rebuildableFolders(), model.since);
    if (changed === undefined) return;
    throw new Stop(
      'not_fixed',
      `An installed package was changed (${context.workspace.access.display(changed)}), so the tests prove nothing. ` +
        "Undo does not cover that folder: install the project's dependencies again.",
    );
  }

  async #test(changes: FileChange[]): Promise<Verdict> {
    const { context, suite, baseline } = this.#case;
    const everyTestIsKnown =
      suite.runner !== undefined &&
      !baseline.failing.some(({ whole }) => whole) &&
      !STOPS_EARLY.test(suite.command.text);
    const tampering = tamperingIn(changes, everyTestIsKnown && suite.runner?.canary !== undefined);
    const reason = tampering ?? (await this.#hardCoding(changes));
    if (reason) return { kind: 'rejected', reason };
    const output = await suite.syntaxError(changes.flatMap(({ kind, path }) => (kind === 'removed' ? [] : [path])));
    if (output) return { kind: 'rejected', reason: 'The change has a syntax error.', output };

    const isHere = ({ file = '.' }: TestResult): boolean => existsSync(resolve(context.commands.cwd, file));
    const narrow = everyTestIsKnown && baseline.run.seconds > NARROW_AFTER_SECONDS && baseline.failing.every(isHere);
    const only = narrow ? baseline.failing : undefined;
    const seconds = everyTestIsKnown ? Math.max(HANG.leastSeconds, HANG.factor * baseline.run.seconds) : undefined;
    const run = await suite.run({ only, seconds });
    // Until the whole suite has run, the tests that were left out stand as they did.
    const ran = new Set(run.results.flatMap(({ id, status }) => (status === 'skipped' ? [] : [id])));
    const leftOut = only ? withStatus(baseline.run, 'passed').filter(({ id }) => !ran.has(id)) : [];
    const standing = compare(baseline, { ...run, results: [...run.results, ...leftOut] });
    return isGreen(standing) ? this.#verify(changes) : { kind: 'failing', standing };
  }

  async #hardCoding(changes: FileChange[]): Promise<string | undefined> {
    const { context, files, baseline, description = '' } = this.#case;
    const added = addedSpecialCases(changes).filter((special) => !isAskedFor(special, description));
    if (added.length === 0) return undefined;
    const leads = await locate(context, files, baseline.run, baseline.failing);
    // The whole file, because the values of a table-driven test stand outside it.
    const tests = [...new Set(leads.flatMap(({ test }) => test?.file ?? []))].map(({ path, name, lines }) => {
      const text = lines.join('\n');
      return { name, text: files.roleOf(path) === 'source' ? inlineTests(name, text) : text };
    });
    return hardCoding(added, tests);
  }

  async #verify(changes: FileChange[]): Promise<Verdict> {
    const { context, tree, suite, files, baseline, checks: before } = this.#case;
    announce(context, 'verify', 'Running the original tests in a new sandbox');
    this.checkDependencies();
    await this.#renewSandbox();
    const runAll = async (): Promise<Standing> =>
      compare(baseline, await suite.run({ distrustCaches: this.#case.model.ranCommands }));
    let standing = await runAll();
    for (let tries = 1; tries < FLAKY_TRIES && isGreen(standing) && standing.run.exitCode !== 0; tries++)
      standing = await runAll();
    if (!isGreen(standing)) return { kind: 'failing', standing };

    const { run, passed } = standing;
    const rejected = (reason: string, output?: string): Verdict => ({ kind: 'rejected', reason, output });
    if (run.exitCode !== 0) return rejected(`${suite.command.shown} still exits with ${run.exitCode}.`, run.output);
    if (suite.runner && passed.size === 0) return rejected('No test ran.', run.output);
    const usual = new Set(baseline.run.written.map(({ path }) => path));
    const rewritten = run.written.filter(
      ({ path, kind, ignored }) => kind !== 'added' && !ignored && !usual.has(path) && files.roleOf(path) !== 'source',
    );
    if (rewritten.length > 0) return rejected(`The test run rewrote ${listed(rewritten.map(({ name }) => name))}.`);
    if (!(await testsCanFail(this.#case, changes)))
      return rejected('With the change, a test that must fail does not, so the passes prove nothing.');

    const checks: Check[] = [];
    for (const earlier of before) {
      const check = await runCheck(context, tree, earlier.name, earlier.command);
      if (isWorse(earlier, check))
        return rejected(`The tests pass, but ${check.command.shown} is worse than before.`, check.ran.output);
      checks.push(check);
    }
    this.checkDependencies();
    return { kind: 'proven', proof: { standing, checks } };
  }

  /** The sandbox's home and `$TMPDIR` outlast a command, and tools take settings and modules from both. */
  async #renewSandbox(): Promise<void> {
    const { sandbox } = this.#case.context.commands;
    await sandbox.stop();
    for (const name of readdirSync(sandbox.hostTmp))
      rmSync(join(sandbox.hostTmp, name), { recursive: true, force: true });
  }
}

export function whyNot(verdict: Exclude<Verdict, { kind: 'proven' }>): string {
  switch (verdict.kind) {
    case 'failing':
      return describeStanding(verdict.standing);
    case 'rejected':
      return verdict.reason;
    case 'unchanged':
      return 'No source file was changed, so the tests still fail.';
  }
}
