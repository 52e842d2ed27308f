import type { ProviderState, ToolCall, Usage } from '../../protocol/messages.ts';
import { ReplyReader } from '../embedded/host/reply-reader.ts';
import type { CallFinder } from '../recovery/call-finder.ts';
import { type Delta, ModelError, type ModelRequest, type Reply } from '../wire.ts';
import { unfinished } from './faults.ts';
import { firstCount } from './json.ts';
import { MAX_CHARACTERS, type Server } from './server.ts';

/** Also counted for each part of a call, so that empty parts cannot pile up without end. */
const PART_COST = 16;
const MAX_CALLS = 1000;

/** Takes a reply in as a format reads it, and sorts it into reasoning, text and calls. */
export class ReplyBuilder {
  calls: ToolCall[] = [];
  finish?: Reply['finish'];
  state?: ProviderState;
  /** Whether any token has arrived. */
  begun = false;
  readonly #server: Server;
  readonly #request: ModelRequest;
  readonly #finder: CallFinder;
  readonly #reader: ReplyReader;
  readonly #onDelta: (delta: Delta) => void;
  #usage?: Usage;
  #size = 0;
  /** The start of the reply, while it may still be the server repeating the prefill. */
  #opening: string | undefined;

  constructor(server: Server, request: ModelRequest, finder: CallFinder, onDelta: (delta: Delta) => void) {
    this.#server = server;
    this.#request = request;
    this.#finder = finder;
    this.#onDelta = onDelta;
    this.#opening = request.prefill ? '' : undefined;
    this.#reader = new ReplyReader({
      stop: request.stop ?? [],
      hasTools: false,
      thinking: false,
      onDelta: (delta) => (delta.type === 'text' ? finder.push(delta.text) : onDelta(delta)),
    });
  }

  /** Whether the text has reached one of the request's stop strings. */
  get stopped(): boolean {
    return this.#reader.state === 'stopped';
  }

  text(piece: unknown): void {
    if (typeof piece !== 'string' || !piece) return;
    this.#count(piece.length);
    if (this.#opening === undefined) {
      this.#reader.push(piece);
      return;
    }
    this.#opening += piece;
    if (!this.#request.prefill?.startsWith(this.#opening)) this.#open();
  }

  reasoning(text: unknown): void {
    if (typeof text !== 'string' || !text) return;
    this.#count(text.length);
    this.#onDelta({ type: 'reasoning', text });
  }

  /** Notes that part of a call arrived. */
  calling(piece: string): void {
    this.#count(piece.length + PART_COST);
    this.#onDelta({ type: 'call' });
  }

  limitCalls(count: number): void {
    if (count <= MAX_CALLS) return;
    const next = "The model may be stuck: set the provider's max_output_tokens, or choose another --model.";
    throw new ModelError(`${this.#server.url.origin} sent a reply of more than ${MAX_CALLS} tool calls. ${next}`);
  }

  /** A server that does not count reports nothing, or zeros. */
  usage(input: unknown, output: unknown, cached?: unknown): void {
    const prompt = firstCount(input);
    if (!prompt) return;
    this.#usage = { input: prompt, output: firstCount(output) ?? 0 };
    if (typeof cached === 'number') this.#usage.cached = firstCount(cached) ?? 0;
  }

  end(): Reply {
    const { finish, state } = this;
    if (!finish) throw unfinished(this.#server.url.origin);
    this.#open();
    this.#reader.end();
    const found = this.#finder.end();
    // A server that parsed the calls may leave their markup in the text as well.
    const calls = this.calls.length > 0 ? this.calls : found.calls.map((call) => ({ id: '', ...call }));
    this.limitCalls(calls.length);
    // Empty arguments are a call that takes none, unless the limit came before they began.
    const blank = (call: ToolCall): string => (finish === 'length' && call === calls.at(-1) ? '{' : '{}');
    const whole = calls.map((call) => (call.arguments.trim() ? call : { ...call, arguments: blank(call) }));
    return { text: found.text, calls: whole, finish, usage: this.#usage, state };
  }

  #open(): void {
    const opening = this.#opening;
    if (opening === undefined) return;
    const { prefill = '' } = this.#request;
    this.#opening = undefined;
    this.#reader.begin(prefill);
    this.#reader.push(opening.startsWith(prefill) ? opening.slice(prefill.length) : opening);
  }

  #count(characters: number): void {
    this.begun = true;
    this.#size += characters;
    if (this.#size > MAX_CHARACTERS) throw this.#server.tooLarge();
  }
}
