import { extname } from 'node:path';
import { quoteUntrusted } from '../../agent/untrusted.ts';
import type { Author } from '../../workspace/undo/journal.ts';
import { announce, type FixContext } from '../context.ts';
import { namesIn } from '../locate/blocks.ts';
import { type SourceFile, Sources } from '../locate/sources.ts';
import { ownCall, ownRead } from '../own-calls.ts';
import { compare, describeStanding } from '../proof/compare.ts';
import type { Case } from '../proof/judge.ts';
import type { TestFiles } from '../proof/test-files.ts';
import type { Suite, TestRun } from '../suite.ts';
import type { FileChange, Tree } from '../tree.ts';
import { askPlainly, converse } from './converse.ts';
import { failureText } from './evidence.ts';
import { limitedTools } from './limited-tools.ts';
import { REWRITE_SYSTEM } from './rewrite-prompts.ts';

export interface Brief {
  context: FixContext;
  tree: Tree;
  suite: Suite;
  files: TestFiles;
  origin: Author;
  description: string;
  /** The run in which everything passed. */
  green: TestRun;
  model: Case['model'];
}

const MAX_ANSWERS = 4;
const MAX_SAMPLES = 200;
const MAX_SAMPLE = 2500;
const ONLY_TESTS = 'For now, only add a test. The source, the settings and the existing tests must stay as they are.';
/** How a test at the top level of a file starts and ends. */
const TEST_SHAPES: Record<string, [string, string] | undefined> = { py: ['def test_', ''], go: ['func Test', '\n}'] };

/** Gets a test that fails on the code as it is. Gives the run in which it did. */
export async function writeReproducingTest(brief: Brief, callsTools: boolean): Promise<TestRun | undefined> {
  const { context, files, description } = brief;
  announce(context, 'reproduce', 'Asking for a test that shows the bug');
  const sample = await ownRead(context, 'the tests nearest to the description', async () => {
    const sources = await Sources.list(context, files);
    const words = namesIn(description.toLowerCase());
    const shared = ({ lines }: SourceFile): number =>
      [...namesIn(lines.join('\n').toLowerCase())].filter((word) => word.length > 3 && words.has(word)).length;
    const tests = sources.tests.slice(0, MAX_SAMPLES).flatMap((path) => sources.get(path) ?? []);
    const [nearest] = tests.map((file) => ({ file, score: shared(file) })).sort((a, b) => b.score - a.score);
    return [nearest?.file, `Read ${sources.namesRead().join(', ')}`];
  });
  if (callsTools) return withTools(brief, sample);
  return sample && byContinuing(brief, sample);
}

function onlyAdds(change: FileChange): boolean {
  const [before, after] = [change.before(), change.after()];
  if (before === undefined || after === undefined || change.isLink) return false;
  // An import line may take another name.
  const kept = before.split(/\r?\n/).filter((line) => line.trim() && !/\b(?:import|require|use)\b/.test(line));
  const lines = after.split(/\r?\n/);
  let at = 0;
  return kept.every((line) => {
    at = lines.indexOf(line, at) + 1;
    return at > 0;
  });
}

/** The run in which a new test fails, or else what is wrong. */
async function check({ context, tree, suite, files, origin, green }: Brief): Promise<TestRun | string> {
  const changes = await tree.changesSince(origin);
  const isTest = (change: FileChange): boolean => files.roleOf(change.path) === 'test' && !change.ignored;
  const foreign = changes.filter((change) => !isTest(change) || !onlyAdds(change));
  await tree.revert(origin, foreign);
  if (foreign.some(({ ignored }) => !ignored)) return `Some changes were put back. ${ONLY_TESTS}`;
  if (foreign.length === changes.length) return 'There is no new test yet.';
  const run = await suite.run();
  const standing = compare({ run: green, failing: [], flaky: [] }, run);
  const output = quoteUntrusted(failureText(run.output, context.commands.cwd));
  if (suite.runner && standing.failing.some(({ whole }) => whole)) return `The tests do not load or end.\n${output}`;
  if (standing.broken.length + standing.missing.length > 0)
    return `The existing tests must still pass.\n${quoteUntrusted(describeStanding(standing))}`;
  return standing.failing.length > 0 ? run : 'Every test passes, so none shows the bug yet.';
}

async function withTools(brief: Brief, sample: SourceFile | undefined): Promise<TestRun | undefined> {
  const { context, suite, files, description, model } = brief;
  const { agent } = context;
  const task = [
    `The user reports this bug: ${description}`,
    `\`${suite.command.shown}\` passes. First add a test that fails because of the bug; do not fix it yet. ` +
      'The tests are run for you after each edit.',
    sample && quoteUntrusted(`${sample.name}:\n${sample.lines.join('\n').slice(0, MAX_SAMPLE)}`),
  ];
  let failing: TestRun | undefined;
  const review = async (): Promise<boolean> => {
    const checked = await check(brief);
    if (typeof checked === 'string') agent.conversation.emit({ type: 'message', from: 'harness', text: checked });
    else failing = checked;
    return failing !== undefined;
  };
  const refusal = (path: string): string | undefined => (files.roleOf(path) === 'test' ? undefined : ONLY_TESTS);
  await converse(context, task.filter(Boolean).join('\n\n'), limitedTools(agent.gate.tools, refusal, model), review);
  return failing;
}

/** For a model too small to call tools: it writes one more test for the end of an existing file. */
async function byContinuing(brief: Brief, sample: SourceFile): Promise<TestRun | undefined> {
  const { context, tree, origin, description } = brief;
  const language = extname(sample.name).slice(1);
  const old = sample.lines.join('\n').trimEnd();
  const [opening, closing] = TEST_SHAPES[language] ?? [/^it\(|^\s+it\(/m.test(old) ? 'it(' : 'test(', '\n});'];
  const text = [
    quoteUntrusted(old.slice(0, MAX_SAMPLE)),
    `Bug report: ${description}`,
    'Write one more short test for this file. It asserts the correct behaviour for the case in the report.',
  ].join('\n');
  const prefill = `\`\`\`${language}\n${opening}`;
  const stop = ['\n```\n', closing || '\n\n\n'];
  for (let seed = 0; seed < MAX_ANSWERS; seed++) {
    const sampling = { prefill, stop, maxTokens: 300, temperature: seed === 0 ? 0 : 0.8, seed };
    const reply = await askPlainly(context, REWRITE_SYSTEM, text, sampling);
    if (!reply?.includes(opening)) continue;
    const test = reply.slice(reply.indexOf(opening)).split('```')[0]?.trimEnd() ?? '';
    const added = test.endsWith(closing) ? test : test + closing;
    await ownCall(context, 'edit', { path: sample.name, old, new: `${old}\n\n${added}` });
    const checked = await check(brief);
    if (typeof checked !== 'string') return checked;
    await tree.revert(origin);
  }
  return undefined;
}
