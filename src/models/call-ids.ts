import type { Message, ToolCall } from '../protocol/messages.ts';

/** What every provider takes back: Anthropic limits the characters, and OpenAI the length. */
const VALID = /^[\w-]{1,40}$/;
/** Mistral's chat templates take nine letters and digits, and nothing else. */
const MADE_UP_LENGTH = 9;

/** Keeps the ids of one conversation's calls apart. Servers leave them out, or count from 0 in every reply. */
export class CallIds {
  readonly #used = new Set<string>();

  /** `history` covers the calls from before the conversation was resumed. */
  assign(calls: readonly ToolCall[], history: readonly Message[]): ToolCall[] {
    if (calls.length > 0 && this.#used.size === 0)
      for (const message of history) if (message.role === 'tool') this.#used.add(message.callId);
    return calls.map((call) => {
      let { id } = call;
      while (!VALID.test(id) || this.#used.has(id))
        id = Math.random().toString(36).slice(2).padEnd(MADE_UP_LENGTH, '0').slice(0, MADE_UP_LENGTH);
      this.#used.add(id);
      return { ...call, id };
    });
  }
}
