import { monotonicMs } from '../../../base/clock.ts';
import type { Sequence, Token } from './llama.ts';
import type { SavedState, StateStore } from './state-store.ts';
import { sharedLength, type Vocabulary } from './vocabulary.ts';

/** Fewer tokens than this are evaluated about as fast as a file is written or read. */
const WORTH_A_FILE = 64;
/** Losing this many tokens means that another conversation has taken its turn, and this one may come back. */
const WORTH_SETTING_ASIDE = 1024;
/** A batch cannot be interrupted, so its size follows the machine's speed to take about this long. */
const BATCH_MS = 1500;
const BATCH_TOKENS = { least: 64, most: 512 };

/** Keeps a sequence's evaluated tokens in step with each prompt, evaluating as few as it can. */
export class PromptState {
  readonly #sequence: Sequence;
  readonly #vocabulary: Vocabulary;
  readonly #store: StateStore;
  #batch = BATCH_TOKENS.least;

  constructor(sequence: Sequence, vocabulary: Vocabulary, store: StateStore) {
    this.#sequence = sequence;
    this.#vocabulary = vocabulary;
    this.#store = store;
  }

  /**
   * Evaluates all of a prompt but its last token, which yields the first of the reply. The first `headLength` tokens
   * are those that other conversations will start with too. Gives the prompt as evaluated, and how much was reused.
   */
  async advanceTo(
    wanted: readonly Token[],
    headLength: number,
    signal: AbortSignal,
  ): Promise<{ prompt: Token[]; cached: number }> {
    const sequence = this.#sequence;
    let { prompt, usable } = this.#fromMemory(wanted);
    const saved = this.#bestSaved(wanted, usable + WORTH_A_FILE);
    if (sequence.nextTokenIndex - usable >= WORTH_SETTING_ASIDE) await this.save();
    if (saved && this.#store.states.includes(saved)) {
      await this.#store.restore(saved, sequence);
      await sequence.takeCheckpoint();
      ({ prompt, usable } = this.#fromMemory(wanted));
    }
    if (usable < sequence.nextTokenIndex) {
      await sequence.eraseContextTokenRanges([{ start: usable, end: sequence.nextTokenIndex }]);
    }

    if (usable < headLength && headLength < prompt.length) {
      await this.#evaluateThrough(prompt, headLength, signal);
      await sequence.takeCheckpoint();
      if (headLength - usable >= WORTH_A_FILE) await this.save();
    }
    await this.#evaluateThrough(prompt, prompt.length - 1, signal);
    // A reply that is cancelled, tried again or written back differently returns to here.
    await sequence.takeCheckpoint();
    return { prompt, cached: usable };
  }

  async save(): Promise<void> {
    const tokens = this.#sequence.contextTokens;
    const covers = (state: SavedState): boolean =>
      sharedLength(tokens, state.tokens) === tokens.length &&
      (state.tokens.length === tokens.length || !this.#sequence.needsCheckpoints);
    if (tokens.length >= WORTH_A_FILE && !this.#store.states.some(covers)) await this.#store.save(this.#sequence);
  }

  #match(wanted: readonly Token[], known: readonly Token[]): { prompt: Token[]; usable: number } {
    const respelled = this.#vocabulary.respell(wanted, known);
    const prompt = respelled.length < this.#sequence.contextSize - 1 ? respelled : [...wanted];
    return { prompt, usable: Math.min(sharedLength(prompt, known), prompt.length - 1) };
  }

  #fromMemory(wanted: readonly Token[]): { prompt: Token[]; usable: number } {
    const sequence = this.#sequence;
    const { prompt, usable } = this.#match(wanted, sequence.contextTokens);
    if (!sequence.needsCheckpoints || usable === sequence.nextTokenIndex) return { prompt, usable };
    // Going back to the checkpoint itself keeps the catching up in batches that can be cancelled.
    const checkpoint = usable - sequence.getRestoreToPrefixIndexEvaluationSize(usable - 1);
    return { prompt, usable: checkpoint > 1 ? checkpoint : 0 };
  }

  #bestSaved(wanted: readonly Token[], atLeast: number): SavedState | undefined {
    let best: SavedState | undefined;
    let toBeat = atLeast - 1;
    for (const state of this.#store.states) {
      if (state.tokens.length <= toBeat || state.tokens.length >= this.#sequence.contextSize) continue;
      const { usable } = this.#match(wanted, state.tokens);
      // A recurrent state has no past to return to, so it serves only a prompt that continues it exactly.
      if (usable <= toBeat || (this.#sequence.needsCheckpoints && usable < state.tokens.length)) continue;
      best = state;
      toBeat = usable;
    }
    return best;
  }

  async #evaluateThrough(prompt: readonly Token[], end: number, signal: AbortSignal): Promise<void> {
    while (this.#sequence.nextTokenIndex < end) {
      signal.throwIfAborted();
      const start = this.#sequence.nextTokenIndex;
      const batch = prompt.slice(start, Math.min(end, start + this.#batch));
      const began = monotonicMs();
      await this.#sequence.evaluateWithoutGeneratingNewTokens(batch);
      if (batch.length < this.#batch) continue;
      const fitting = Math.round((batch.length * BATCH_MS) / (monotonicMs() - began) / 32) * 32;
      this.#batch = Math.max(BATCH_TOKENS.least, Math.min(BATCH_TOKENS.most, fitting));
    }
  }
}
