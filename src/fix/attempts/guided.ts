import { announce } from '../context.ts';
import { type Lead, locate, type Suspect } from '../locate/suspects.ts';
import { ownCall } from '../own-calls.ts';
import { compare, isProgress, type Standing } from '../proof/compare.ts';
import type { Case, Judge, Proof, Verdict } from '../proof/judge.ts';
import type { Approach } from './attempt.ts';
import { askPlainly } from './converse.ts';
import { question, REWRITE_SYSTEM, rewriteIn, type Style } from './rewrite-prompts.ts';

/** An attempt is stuck after this many answers in a row that made no more tests pass. */
const PATIENCE = 8;
const MAX_SUSPECTS = 4;
const MAX_FUNCTION_LINES = 80;
const STYLES: readonly Style[] = ['repair', 'afresh'];

const withoutLayout = (code: string): string =>
  code
    .replace(/^\s*(?:\/\/|#).*$/gm, '')
    .replace(/[ \t]*\n\s*\n|;/g, '\n')
    .replace(/\n+/g, '\n');

/** For a model too small to call tools. It is shown one test and one function, and writes that function again. */
export class Guided implements Approach {
  readonly account = '';
  readonly #case: Case;
  readonly #judge: Judge;
  /** How often each function has been asked for, and the answers that were tried, since the last progress. */
  readonly #asked = new Map<Suspect, { times: number; seen: Set<string> }>();
  #standing: Standing;
  #leads?: Lead[];
  #seed = 0;

  constructor(known: Case, judge: Judge) {
    this.#case = known;
    this.#judge = judge;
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
        .slice(0, MAX_SUSPECTS)
        .map((suspect, rank) => {
          const rounds = Math.floor((this.#asked.get(suspect)?.times ?? 0) / STYLES.length);
          return { lead, suspect, cost: 2 * rounds + rank };
        }),
    );
    const [first] = choices.sort((a, b) => a.cost - b.cost);
    return first && [first.lead, first.suspect];
  }

  async #rewrite(lead: Lead, suspect: Suspect): Promise<Verdict | undefined> {
    const { context, description } = this.#case;
    const asked = this.#asked.get(suspect) ?? { times: 0, seen: new Set([withoutLayout(suspect.text)]) };
    this.#asked.set(suspect, asked);
    const style = STYLES[asked.times % STYLES.length] ?? 'repair';
    const temperature = asked.times++ < STYLES.length ? 0 : 0.8;
    const { text, ...sampling } = question(lead, suspect, style, context.commands.cwd, description);
    const reply = await askPlainly(context, REWRITE_SYSTEM, text, { ...sampling, temperature, seed: ++this.#seed });
    const rewrite = reply === undefined ? undefined : rewriteIn(reply, suspect);
    if (rewrite === undefined || asked.seen.has(withoutLayout(rewrite))) return undefined;
    asked.seen.add(withoutLayout(rewrite));
    const { status } = await ownCall(context, 'edit', { path: suspect.file.name, old: suspect.text, new: rewrite });
    return status === 'ok' ? this.#judge.judge() : undefined;
  }
}
