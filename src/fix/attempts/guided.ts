import { announce } from '../context.ts';
import { type Lead, locate, type Suspect } from '../locate/suspects.ts';
import { ownCall } from '../own-calls.ts';
import { compare, isProgress, type Standing } from '../proof/compare.ts';
import type { Case, Judge, Proof, Verdict } from '../proof/judge.ts';
import type { Approach } from './attempt.ts';
import { askPlainly } from './converse.ts';
import {
  type Gap,
  gapsIn,
  lineQuestion,
  type Question,
  question,
  REWRITE_SYSTEM,
  rewriteIn,
  type Style,
  withLine,
} from './rewrite-prompts.ts';

/** An attempt is stuck after this many answers in a row that made no more tests pass. */
const PATIENCE = 8;
const MAX_SUSPECTS = 4;
const MAX_FUNCTION_LINES = 80;

const withoutLayout = (code: string): string =>
  code
    .replace(/^\s*(?:\/\/|#).*$/gm, '')
    .replace(/[ \t]*\n\s*\n|;/g, '\n')
    .replace(/\n+/g, '\n');

/** A nested function makes no sense without the variables around it. */
const encloses = (outer: Suspect, inner: Suspect): boolean =>
  outer.file === inner.file && outer.start < inner.start && inner.end <= outer.end;

/** For a model too small to call tools. It is shown one test and one function, and writes that function again. */
export class Guided implements Approach {
  readonly account = '';
  readonly #case: Case;
  readonly #judge: Judge;
  /** How often each function has been asked for, and the answers that were tried, since the last progress. */
  readonly #asked = new Map<Suspect, { times: number; seen: Set<string> }>();
  readonly #styles: readonly (Style | 'lines')[];
  #standing: Standing;
  #leads?: Lead[];
  #seed = 0;

  constructor(known: Case, judge: Judge) {
    this.#case = known;
    this.#judge = judge;
    // One line can be asked for only where the model can be made to go on from the lines before it.
    this.#styles = known.context.agent.models.current?.facts.continues
      ? ['lines', 'afresh', 'repair']
      : ['repair', 'afresh'];
    this.#standing = compare(known.baseline, known.baseline.run);
  }

  /** A rewrite that made more tests pass is kept, also for the next attempt. Any other is undone at once. */
  async attempt(number: number): Promise<Proof | undefined> {
    const { context, tree, files } = this.#case;
    for (let fruitless = 0; fruitless < PATIENCE; fruitless++) {
      this.#leads ??= await locate(context, files, this.#standing.run, this.#standing.failing);
      const next = this.#next(this.#leads);
      if (!next) {
        announce(context, 'plan', 'The failures lead to no function that this model could rewrite');
        return undefined;
      }
      const [lead, suspect] = next;
      if (!this.#asked.has(suspect))
        announce(context, 'plan', `"${lead.failure.name}" points to ${suspect.name} in ${suspect.file.name}`);
      announce(context, 'edit', `Attempt ${number}: rewriting ${suspect.name}`);
      const mark = await tree.mark();
      const verdict = await this.#rewrite(lead, suspect);
      if (verdict?.kind === 'proven') return verdict.proof;
      if (verdict?.kind === 'failing' && isProgress(this.#standing, verdict.standing)) {
        this.#standing = verdict.standing;
        this.#leads = undefined;
        this.#asked.clear();
        fruitless = -1;
      } else await tree.revert(mark);
    }
    return undefined;
  }

  /** A likelier suspect gets more of the answers, but none gets them all. */
  #next(leads: readonly Lead[]): [Lead, Suspect] | undefined {
    const choices = leads.flatMap((lead) =>
      lead.suspects
        .filter(({ start, end }) => end - start <= MAX_FUNCTION_LINES)
        .filter((inner, _, all) => !all.some((outer) => encloses(outer, inner)))
        .slice(0, MAX_SUSPECTS)
        .map((suspect, rank) => {
          const rounds = Math.floor((this.#asked.get(suspect)?.times ?? 0) / this.#styles.length);
          return { lead, suspect, cost: 2 * rounds + rank };
        }),
    );
    const [first] = choices.sort((a, b) => a.cost - b.cost);
    return first && [first.lead, first.suspect];
  }

  /** Asks in the suspect's next style, and leaves the answer in the tree. */
  async #rewrite(lead: Lead, suspect: Suspect): Promise<Verdict | undefined> {
    const { context, description } = this.#case;
    const asked = this.#asked.get(suspect) ?? { times: 0, seen: new Set([withoutLayout(suspect.text)]) };
    this.#asked.set(suspect, asked);
    const style = this.#styles[asked.times % this.#styles.length] ?? 'repair';
    const temperature = asked.times++ < this.#styles.length ? 0 : 0.8;
    const ask = ({ text, ...sampling }: Question): Promise<string | undefined> =>
      askPlainly(context, REWRITE_SYSTEM, text, { ...sampling, temperature, seed: ++this.#seed });
    const ifNew = (rewrite: string | undefined): string | undefined => {
      if (rewrite === undefined || asked.seen.has(withoutLayout(rewrite))) return undefined;
      asked.seen.add(withoutLayout(rewrite));
      return rewrite;
    };
    const whole = question(lead, suspect, style === 'lines' ? 'afresh' : style, context.commands.cwd, description);
    if (style !== 'lines') return this.#try(suspect, ifNew(rewriteIn((await ask(whole)) ?? '', suspect)));

    return this.#bestLine(suspect, async (gap) => {
      const narrowed = lineQuestion(whole, suspect, gap);
      return ifNew(withLine((await ask(narrowed)) ?? '', narrowed, suspect, gap));
    });
  }

  /** A wrong line often makes one more test pass by luck, so mere progress waits until every line has been tried. */
  async #bestLine(suspect: Suspect, answer: (gap: Gap) => Promise<string | undefined>): Promise<Verdict | undefined> {
    const { tree } = this.#case;
    let best: { rewrite?: string; standing: Standing } = { standing: this.#standing };
    for (const gap of gapsIn(suspect)) {
      const rewrite = await answer(gap);
      if (rewrite === undefined) continue;
      const mark = await tree.mark();
      const verdict = await this.#try(suspect, rewrite);
      if (verdict?.kind === 'proven') return verdict;
      if (verdict?.kind === 'failing' && isProgress(best.standing, verdict.standing))
        best = { rewrite, standing: verdict.standing };
      await tree.revert(mark);
    }
    return this.#try(suspect, best.rewrite);
  }

  async #try(suspect: Suspect, rewrite: string | undefined): Promise<Verdict | undefined> {
    if (rewrite === undefined) return undefined;
    const edit = { path: suspect.file.name, old: suspect.text, new: rewrite };
    const { status } = await ownCall(this.#case.context, 'edit', edit);
    return status === 'ok' ? this.#judge.judge() : undefined;
  }
}
