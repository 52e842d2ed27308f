import { quoteUntrusted } from '../../agent/untrusted.ts';
import { announce, listed } from '../context.ts';
import { locate } from '../locate/suspects.ts';
import { compare, isProgress } from '../proof/compare.ts';
import { type Case, type Judge, type Proof, type Verdict, whyNot } from '../proof/judge.ts';
import type { Approach } from './attempt.ts';
import { converse } from './converse.ts';
import { evidence, feedback } from './evidence.ts';
import { limitedTools } from './limited-tools.ts';

/** An attempt is stuck after this many edits or claims in a row that made no more tests pass. */
const PATIENCE = 5;
const MAX_EVIDENCE = 16_000;
const MAX_EARLIER = 2000;
const OFF_LIMITS = 'Tests and their settings must stay as they are. Fix the code that they test.';

/** For a model that can call tools: the usual loop, with the tests run after each edit. */
export class WithTools implements Approach {
  account = '';
  readonly #case: Case;
  readonly #judge: Judge;
  #task?: string;
  #earlier = '';

  constructor(known: Case, judge: Judge) {
    this.#case = known;
    this.#judge = judge;
  }

  async attempt(number: number): Promise<Proof | undefined> {
    const { context, tree, files, start, baseline, model } = this.#case;
    const { agent, commands } = context;
    const { emit, transcript } = agent.conversation;
    const judge = this.#judge;
    this.#task ??= await this.#describeTask();

    let standing = compare(baseline, baseline.run);
    let verdict = { kind: 'unchanged' } as Verdict;
    let fruitless = 0;
    const review = async (claimed: boolean): Promise<boolean> => {
      const said = transcript.messages.findLast((message) => message.role === 'assistant' && message.text.trim());
      this.account = said?.text ?? '';
      const restored = await judge.restoreTests();
      const previous = verdict;
      verdict = await judge.judge();
      if (verdict.kind === 'proven') return true;
      const isNews = claimed || (verdict !== previous && verdict.kind !== 'unchanged');
      const notes = [
        restored.length > 0 && `Put back as they were: ${quoteUntrusted(listed(restored))}\n${OFF_LIMITS}`,
        isNews && feedback(verdict, commands.cwd),
      ].filter(Boolean);
      if (notes.length === 0) return false;
      emit({ type: 'message', from: 'harness', text: notes.join('\n') });
      if (verdict.kind === 'failing' && isProgress(standing, verdict.standing)) {
        standing = verdict.standing;
        fruitless = 0;
      } else fruitless++;
      return fruitless >= PATIENCE;
    };

    const refusal = (path: string): string | undefined => (files.roleOf(path) === 'source' ? undefined : OFF_LIMITS);
    announce(context, 'edit', `Attempt ${number}`);
    await converse(context, this.#task + this.#earlier, limitedTools(agent.gate.tools, refusal, model), review);
    if (verdict.kind === 'proven') return verdict.proof;

    const diff = commands.redactor.redactSlice(await tree.diffSince(start), 0, MAX_EARLIER);
    const tried = quoteUntrusted(`${diff}\n${whyNot(verdict)}`);
    if (diff) this.#earlier = `\n\nThis earlier attempt failed and was undone. Try something else.\n${tried}`;
    await commands.sandbox.stop();
    await tree.revert(start);
    if (model.ranCommands) judge.checkDependencies();
    return undefined;
  }

  async #describeTask(): Promise<string> {
    const { context, files, baseline, suite, description } = this.#case;
    const leads = await locate(context, files, baseline.run, baseline.failing);
    const suspects = leads.flatMap(({ suspects: [first] }) => (first ? [`${first.name} in ${first.file.name}`] : []));
    announce(context, 'plan', suspects.length > 0 ? `Suspects: ${listed([...new Set(suspects)])}` : 'No suspect found');
    const room = Math.min(MAX_EVIDENCE, context.agent.models.current?.facts.window ?? MAX_EVIDENCE);
    return [
      `\`${suite.command.shown}\` fails. Fix the bug in the source code; leave the tests and their settings as they ` +
        'are. The tests are run for you after each edit.',
      description && `The user says: ${description}`,
      evidence(leads, context.commands.cwd, room),
    ]
      .filter(Boolean)
      .join('\n\n');
  }
}
