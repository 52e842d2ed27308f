import type { Model, Sampling, Sequence, Token } from './llama.ts';
import { guessContinuation } from './prompt-lookup.ts';

/** Tokens can end in the middle of a character. After this many in a row, the bytes are taken to be invalid. */
const MAX_UNDECODED = 8;

export interface GenerationOptions {
  model: Model;
  sequence: Sequence;
  /** The sequence holds all of it but the last token. */
  prompt: readonly Token[];
  /** The length that the prompt and the reply may reach together. */
  limit: number;
  sampling: Sampling;
  speculate: boolean;
  signal: AbortSignal;
}

/** One reply, as pieces of text. No repeat penalty is applied: code repeats itself by nature. */
export class Generation {
  /** The prompt and the reply so far. */
  readonly tokens: Token[];
  /** The model ended the reply itself. */
  ended = false;
  readonly #options: GenerationOptions;
  #decoded: number;
  /** From here on, the sequence holds tokens that were taken back. */
  #valid = Number.POSITIVE_INFINITY;

  constructor(options: GenerationOptions) {
    this.#options = options;
    this.tokens = [...options.prompt];
    this.#decoded = this.tokens.length;
  }

  async *free(): AsyncGenerator<string> {
    const { sequence, limit, speculate, signal } = this.#options;
    while (this.#goesOn()) {
      await this.#dropUnconfirmed();
      signal.throwIfAborted();
      const length = this.tokens.length;
      const guess = speculate && !sequence.needsCheckpoints ? guessContinuation(this.tokens) : [];
      const batch = [this.tokens[length - 1] as Token, ...guess.slice(0, limit - length - 1)];
      const results = await sequence.controlledEvaluate(
        batch.map((token, index) => [
          token,
          { generateNext: { token: true, options: this.#samplingAt(length + index) } },
        ]),
      );
      // Every token is the model's own choice. A guess only says whether the next position was evaluated rightly.
      for (let index = 0; index < batch.length && this.#goesOn(); index++) {
        const token = results[index]?.next.token;
        if (typeof token !== 'number') throw new Error('no token could be sampled');
        yield this.#accept(token);
        if (token !== batch[index + 1]) break;
      }
    }
  }

  /** Takes back the end of the last piece, which ran past the point where a grammar is to begin. */
  retract(text: string): void {
    if (!text) return;
    const { model } = this.#options;
    let tail = '';
    let start = this.tokens.length;
    while (tail.length <= text.length) {
      start--;
      tail = model.detokenize(this.tokens.slice(start), true, this.tokens.slice(0, start));
    }
    this.tokens.length = start;
    this.tokens.push(...model.tokenize(tail.slice(0, -text.length), true, 'trimLeadingSpace'));
    this.#decoded = this.tokens.length;
    this.#valid = start;
  }

  async *constrained(grammarEvaluationState: object): AsyncGenerator<string> {
    const { sequence, signal } = this.#options;
    if (!this.#goesOn()) return;
    await this.#dropUnconfirmed();
    const options = { ...this.#samplingAt(this.tokens.length), grammarEvaluationState, yieldEogToken: true } as const;
    for await (const token of sequence.evaluate(this.tokens.slice(sequence.nextTokenIndex), options)) {
      signal.throwIfAborted();
      yield this.#accept(token);
      if (!this.#goesOn()) return;
    }
  }

  async #dropUnconfirmed(): Promise<void> {
    const { sequence } = this.#options;
    const start = Math.min(this.#valid, this.tokens.length - 1);
    this.#valid = Number.POSITIVE_INFINITY;
    if (start < sequence.nextTokenIndex)
      await sequence.eraseContextTokenRanges([{ start, end: sequence.nextTokenIndex }]);
  }

  #goesOn(): boolean {
    return !this.ended && this.tokens.length < this.#options.limit;
  }

  /** The library seeds each batch anew. A seed for each position makes the draws differ, and not depend on batching. */
  #samplingAt(position: number): Sampling {
    const { sampling, prompt } = this.#options;
    return { ...sampling, seed: (Math.imul(sampling.seed, 0x9e3779b1) + position - prompt.length) & 0x7fffffff };
  }

  #accept(token: Token): string {
    const { model } = this.#options;
    if (model.isEogToken(token)) this.ended = true;
    else this.tokens.push(token);
    const fresh = this.tokens.slice(this.#decoded);
    const text = model.detokenize(fresh, true, this.tokens.slice(Math.max(0, this.#decoded - 3), this.#decoded));
    if (text.endsWith('\uFFFD') && fresh.length < MAX_UNDECODED && this.#goesOn()) return '';
    this.#decoded = this.tokens.length;
    return text;
  }
}
