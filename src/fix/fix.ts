import { basename, extname, relative } from 'node:path';
import { Failure, messageOf, UsageError } from '../base/errors.ts';
import { resolveVariables } from '../config/variables.ts';
import { type Ending, Stop } from '../protocol/events.ts';
import type { Author } from '../workspace/undo/journal.ts';
import type { Approach } from './attempts/attempt.ts';
import { Guided } from './attempts/guided.ts';
import { writeReproducingTest } from './attempts/reproducing-test.ts';
import { WithTools } from './attempts/with-tools.ts';
import { brokenEnvironment } from './broken-environment.ts';
import { announce, counted, type FixContext, listed } from './context.ts';
import { checkBranch, commitOnBranch } from './deliver.ts';
import { keepPatch } from './kept-patch.ts';
import { Sources } from './locate/sources.ts';
import type { FixOptions } from './options.ts';
import { ownRead } from './own-calls.ts';
import { detectCommands } from './project-commands.ts';
import { type Check, runCheck } from './proof/checks.ts';
import type { Baseline } from './proof/compare.ts';
import { type Case, Judge, type Proof } from './proof/judge.ts';
import { TestFiles } from './proof/test-files.ts';
import { takeBaseline } from './reproduce.ts';
import { Suite } from './suite.ts';
import { summarise } from './summary.ts';
import { type TestCommand, testCommand } from './test-command.ts';
import { Tree } from './tree.ts';

const DEFAULT_ATTEMPTS = 3;
const MAX_SUBJECT = 68;

interface Commands {
  test: TestCommand;
  checks: Map<string, TestCommand>;
}

/** Reproduce, plan, edit, verify, summarise. However it ends, the project holds a proven fix or is as it was. */
export async function fix(context: FixContext, options: FixOptions): Promise<Ending> {
  const commands = commandsOf(context, options.test);
  if (options.branch !== undefined) await checkBranch(context, options.branch);
  await context.workspace.baseline();
  const tree = new Tree(context, await context.workspace.history());
  const origin = await tree.mark();
  let ending: Ending | undefined;
  try {
    const known = await reproduce(context, options.description, commands, tree, origin);
    ending = 'outcome' in known ? known : await attemptAndReport(known, options);
    return ending;
  } finally {
    if (ending?.outcome !== 'fixed' || options.patchOnly) {
      await context.commands.sandbox.stop();
      await tree.revert(origin);
    }
  }
}

function commandsOf({ config, commands: { cwd, env } }: FixContext, given: string | undefined): Commands {
  const detected = detectCommands(cwd);
  const argvOf = (name: string): string[] | undefined =>
    resolveVariables(config.commands[name], `commands.${name}`, env) ?? detected[name]?.argv;
  const test = given?.trim() || argvOf('test');
  if (!test) {
    throw new UsageError(
      `No test command was found in ${cwd}, and without tests no fix can be proven. ` +
        'Name one, as in: bugbuster fix --test "make check"',
    );
  }
  const checks = ['lint', 'build'].flatMap((name): [string, TestCommand][] => {
    const argv = argvOf(name);
    return argv ? [[name, testCommand(argv, cwd)]] : [];
  });
  return { test: testCommand(test, cwd), checks: new Map(checks) };
}

const callsTools = ({ agent }: FixContext): boolean => agent.models.current?.facts.tools !== 'weak';
const notFixed = (reason: string): Ending => ({ outcome: 'not_fixed', reason });

/** Gives a failure to work on, or the ending where there is none. */
async function reproduce(
  context: FixContext,
  description: string | undefined,
  commands: Commands,
  tree: Tree,
  origin: Author,
): Promise<Case | Ending> {
  const suite = new Suite(context, tree, commands.test);
  const files = new TestFiles(context.workspace.access.bounds, [commands.test, ...commands.checks.values()]);
  announce(context, 'reproduce', `Running ${suite.command.shown}`);
  let baseline = await takeBaseline(context, suite, await suite.run());
  // Rust's tests may lie in the file that they test, and are guarded there.
  for (const { file } of baseline.run.results) if (file && !file.endsWith('.rs')) files.add(file, 'test');
  const broken = await environmentFault(context, files, baseline);
  if (broken) return notFixed(`The tests cannot run here, which no change to the code would mend: ${broken}`);
  if (baseline.failing.length === 0 && !description) return nothingFails(baseline, suite);

  const checks: Check[] = [];
  for (const [name, command] of commands.checks) checks.push(await runCheck(context, tree, name, command));
  const model = { since: Date.now(), ranCommands: false };
  if (baseline.failing.length === 0 && description) {
    const brief = { context, tree, suite, files, origin, description, green: baseline.run, model };
    const run = await writeReproducingTest(brief, callsTools(context));
    if (run) baseline = await takeBaseline(context, suite, run);
    if (baseline.failing.length === 0)
      return notFixed('The model wrote no test that fails because of the bug. Add one, then run fix again.');
  }
  return { context, tree, suite, files, baseline, checks, origin, start: await tree.mark(), model, description };
}

function nothingFails({ flaky }: Baseline, { command }: Suite): Ending {
  const names = listed(flaky.map(({ id }) => id));
  if (flaky.length > 0)
    return notFixed(`Only flaky tests fail (${names}): they also pass with no change, so no run could prove a fix.`);
  const reason = `${command.shown} passes. For a bug that no test shows, describe it: bugbuster fix "…"`;
  return { outcome: 'nothing_to_fix', reason };
}

async function environmentFault(
  context: FixContext,
  files: TestFiles,
  { failing }: Baseline,
): Promise<string | undefined> {
  if (!brokenEnvironment(failing, () => false)) return undefined;
  const { code } = await ownRead(context, "the project's modules", async () => [
    await Sources.list(context, files),
    '',
  ]);
  const parts = code.flatMap((path) => relative(context.commands.cwd, path).split('/'));
  const own = new Set(parts.map((part) => basename(part, extname(part))));
  return brokenEnvironment(failing, (module) => own.has(module.split(/[./]/)[0] ?? ''));
}

async function attemptAndReport(known: Case, options: FixOptions): Promise<Ending> {
  const { context, tree, suite, origin } = known;
  const newTests = (await tree.changesSince(origin)).map(({ name }) => name);
  const judge = new Judge(known);
  const first: Approach = callsTools(context) ? new WithTools(known, judge) : new Guided(known, judge);
  const allowed = options.attempts ?? DEFAULT_ATTEMPTS;
  // Not every server tells a model's size, so a model may only now show that it cannot make an edit with the tools.
  const approachFor = (attempt: number): Approach =>
    first instanceof WithTools && attempt > 2 && attempt === allowed && !judge.best ? new Guided(known, judge) : first;

  let approach = first;
  let proof: Proof | undefined;
  let attempts = 0;
  let stopped: { error: unknown } | undefined;
  try {
    while (!proof && attempts < allowed) {
      approach = approachFor(++attempts);
      proof = await approach.attempt(attempts);
    }
  } catch (error) {
    stopped = { error: context.signal.aborted ? context.signal.reason : error };
  }

  const changes = await tree.changesSince(origin);
  const changed = changes.map(({ name }) => name);
  const diff = (proof ? undefined : judge.best?.diff) ?? (await tree.diffSince(origin));
  const patch = diff && (!proof || options.patchOnly) ? keepPatch(context, diff) : undefined;
  const why = stopped ? messageOf(stopped.error) : (judge.best?.why ?? 'No source file was changed.');
  const reason = proof
    ? `${suite.command.shown} passes after a change to ${listed(changed)}.`
    : `No fix could be proven in ${counted(attempts, 'attempt')}. ${why}`;
  const discarded = [...judge.discarded];
  const { account } = proof ? approach : first;
  const report = { known, proof, reason, changed, newTests, discarded, attempts, account };
  const markdown = context.commands.redactor.redact(summarise(report));
  context.agent.conversation.emit({ type: 'fix.summary', markdown, diff, patch });
  if (stopped && !(stopped.error instanceof Stop && stopped.error.outcome === 'not_fixed')) throw stopped.error;

  const kept = patch ? ` The project is as it was; the ${proof ? 'fix' : 'best attempt'} is in ${patch}` : '';
  if (!proof) return notFixed(reason + kept);
  if (options.branch === undefined) return { outcome: 'fixed', reason: reason + kept };
  const paths = changes.map(({ path }) => path);
  const refused = await commitOnBranch(context, options.branch, paths, `${subjectOf(known)}\n\n${markdown}`);
  if (refused === undefined) return { outcome: 'fixed', reason: `${reason} It is committed on ${options.branch}.` };
  throw new Failure(
    `The fix is proven, but git did not commit it:\n${refused}\n` +
      `The project is as it was. Apply the fix with: git apply ${keepPatch(context, diff)}`,
  );
}

function subjectOf({ description, baseline, context }: Case): string {
  const what = description ?? listed(baseline.failing.map(({ name }) => name));
  return `Fix: ${context.commands.redactor.redactSlice(what.replace(/\s+/g, ' '), 0, MAX_SUBJECT)}`;
}
