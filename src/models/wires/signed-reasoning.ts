import type { Message, ProviderState, ToolCall } from '../../protocol/messages.ts';
import { encodeOnce } from './request-body.ts';

/**
 * The order of a reply's parts, kept as its `ProviderState`. Only reasoning is kept whole, since it is signed. Text
 * and calls are taken from the message, where they have been redacted.
 */
export type Slot<Item> = { reasoning: Item } | { text: number; phase?: string } | { call: true };

export type Part<Item> = { reasoning: Item } | { text: string; phase?: string } | { call: ToolCall };

function partsOf<Item>({ text, calls }: Message & { role: 'assistant' }, slots: readonly Slot<Item>[]): Part<Item>[] {
  const parts: Part<Item>[] = [];
  const intact = slots.reduce((sum, slot) => sum + ('text' in slot ? slot.text : 0), 0) === text.length;
  const callsLeft = [...calls];
  let textLeft = text;
  for (const slot of [...slots, { text: 0 }]) {
    if ('reasoning' in slot) parts.push(slot);
    else if ('call' in slot) parts.push(...callsLeft.splice(0, 1).map((call) => ({ call })));
    else {
      const length = intact ? slot.text : textLeft.length;
      parts.push({ ...slot, text: textLeft.slice(0, length) });
      textLeft = textLeft.slice(length);
    }
  }
  parts.push(...callsLeft.map((call) => ({ call })));
  // Both services refuse blank text, and reasoning that nothing follows.
  const kept = parts.filter((part) => !('text' in part) || part.text.trim());
  return kept.slice(0, kept.findLastIndex((part) => !('reasoning' in part)) + 1);
}

export interface Spelling<Item> {
  part(part: Part<Item>): object;
  other(message: Exclude<Message, { role: 'assistant' }>): object[];
}

/** Encodes a conversation for a service that wants its model's reasoning back, unchanged and in its place. */
export class SignedReasoning<Item> {
  encoded: (message: Message) => Buffer;
  readonly #origin: string;
  readonly #spelling: Spelling<Item>;
  readonly #withdrawn = new WeakSet<ProviderState>();

  constructor(origin: string, spelling: Spelling<Item>) {
    this.#origin = origin;
    this.#spelling = spelling;
    this.encoded = this.#encoder();
  }

  stateOf(slots: Slot<Item>[]): ProviderState | undefined {
    const matters = slots.some((slot) => 'reasoning' in slot || ('text' in slot && slot.phase));
    return matters ? { origin: this.#origin, items: slots } : undefined;
  }

  /**
   * Leaves out the reasoning so far, once the service no longer takes it: a signature holds only for one account and
   * for the conversation before it, which compaction changes. Gives whether there was any.
   */
  withdraw(messages: readonly Message[]): boolean {
    const states = messages.flatMap((message) => this.#usableState(message) ?? []);
    for (const state of states) this.#withdrawn.add(state);
    this.encoded = this.#encoder();
    return states.length > 0;
  }

  #usableState(message: Message): ProviderState | undefined {
    const state = message.role === 'assistant' ? message.state : undefined;
    return state?.origin === this.#origin && !this.#withdrawn.has(state) ? state : undefined;
  }

  #encoder(): (message: Message) => Buffer {
    return encodeOnce((message) => {
      if (message.role !== 'assistant') return this.#spelling.other(message);
      return partsOf(message, (this.#usableState(message)?.items ?? []) as Slot<Item>[]).map(this.#spelling.part);
    });
  }
}
