import type { Emit } from '../protocol/events.ts';
import { Waiting } from './waiting.ts';

/** Puts the model's questions to the user. An answer is only words: it grants nothing. */
export class Questions {
  readonly #emit: Emit;
  readonly #waiting = new Waiting<string>();

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  answer(id: string, text: string): void {
    this.#waiting.answer(id, text);
  }

  readonly ask = async (question: string, options: string[], signal: AbortSignal): Promise<string> => {
    const id = this.#waiting.nextId();
    const text = await this.#waiting.for(
      id,
      () => this.#emit({ type: 'question.asked', id, question, options }),
      '',
      signal,
    );
    this.#emit({ type: 'question.answered', id, text });
    return text;
  };
}
