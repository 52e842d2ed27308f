import { Failure } from '../base/errors.ts';
import type { ModelRequest } from '../models/wire.ts';
import type { Message } from '../protocol/messages.ts';
import type { Conversation } from './conversation.ts';

/** Low on purpose: code averages nearer four, and an estimate that is too high only compacts a little early. */
const BYTES_PER_TOKEN = 3;
const TOKENS_PER_MESSAGE = 16;
const TOKENS_PER_IMAGE = 1600;
const MAX_REPLY_TOKENS = 16_384;
const MAX_RESULT = 256 * 1024;
const MIN_RESULT = 400;

export type Head = Pick<ModelRequest, 'system' | 'tools'>;

/** The characters that one result may hold: about a quarter of the window, and half of it for all calls of a step. */
export function outputLimit(window: number | undefined, callsInStep: number): number {
  const share = (window ?? MAX_RESULT) * 0.85 * Math.min(1, 2 / Math.max(1, callsInStep));
  return Math.floor(Math.max(MIN_RESULT, Math.min(MAX_RESULT, share)));
}

const textTokens = (text: string): number => Buffer.byteLength(text) / BYTES_PER_TOKEN;

function messageTokens(message: Message): number {
  const calls = message.role === 'assistant' ? message.calls : [];
  const images = message.role === 'user' ? (message.images?.length ?? 0) : 0;
  const callTokens = calls.reduce((sum, call) => sum + TOKENS_PER_MESSAGE + textTokens(call.arguments), 0);
  return TOKENS_PER_MESSAGE + textTokens(message.text) + callTokens + images * TOKENS_PER_IMAGE;
}

/**
 * Keeps the prompt within the model's window. A compaction costs a local model a whole new prefill, so it comes
 * late and cuts deep.
 */
export class Context {
  readonly #conversation: Pick<Conversation, 'emit' | 'transcript'>;
  readonly #headTokens: number;
  /** The server's count of tokens for each one estimated. */
  #scale = 1;
  #counted = { messages: [] as readonly Message[], length: 0, tokens: 0 };

  constructor(conversation: Pick<Conversation, 'emit' | 'transcript'>, { system, tools }: Head) {
    this.#conversation = conversation;
    this.#headTokens = textTokens(system + JSON.stringify(tools));
  }

  /** The size of the next prompt. */
  get tokens(): number {
    return Math.ceil(this.#estimate() * this.#scale);
  }

  /** Learns from the server's count for the prompt as it now stands. */
  calibrate(promptTokens: number | undefined): void {
    // Some servers leave out the tokens that they had cached, so a low count is only partly believed.
    if (promptTokens) this.#scale = Math.max(0.7, promptTokens / this.#estimate());
  }

  /** Compacts if the prompt would leave too little of `window` for the reply. */
  fit(window: number): void {
    if (this.tokens > roomIn(window)) this.compact(window);
  }

  /** Learns from a server's refusal of the prompt, and says whether there is now a smaller one to send. */
  shrink(model: { window: number }, refusal: { window?: number; promptTokens?: number }): boolean {
    this.calibrate(refusal.promptTokens);
    // With no figures, or with some by which the prompt should have fitted, all that is known is that it did not.
    model.window = Math.min(model.window, refusal.window ?? Math.floor(this.tokens * 0.9));
    if (this.tokens < roomIn(model.window)) this.calibrate(model.window);
    return this.compact(model.window);
  }

  /** Says whether the prompt became smaller. */
  compact(window: number): boolean {
    const before = this.tokens;
    const { transcript, emit } = this.#conversation;
    const room = Math.min(roomIn(window), before) / this.#scale - this.#headTokens;
    if (roomIn(window) / this.#scale - this.#headTokens < 200) {
      throw new Failure(
        `The model's window of ${window} tokens is too small for the instructions and tools alone. ` +
          "Give it a larger one, with the server's settings or `context_window`.",
      );
    }
    const kept = lastSteps(transcript.messages, room);
    const keptTokens = kept.reduce((sum, message) => sum + messageTokens(message), 0);
    const texts = kept.map(({ text }) => text);
    // With no step yet to drop, the request itself is too long, and may take nearly all of the room.
    const budget = transcript.messages.length === 1 ? room * 0.8 : Math.min(room * 0.4, room * 0.9 - keptTokens);
    let text = transcript.recap.text(budget * BYTES_PER_TOKEN, texts);
    // In other scripts a character is several bytes.
    if (textTokens(text) > budget) text = transcript.recap.text((budget * text.length) / textTokens(text), texts);
    if (textTokens(text) + TOKENS_PER_MESSAGE + keptTokens + this.#headTokens >= this.#estimate()) return false;

    emit({ type: 'context.reset', text, kept: kept.length, compacted: true });
    emit({
      type: 'notice',
      level: 'info',
      text: `Shortened the context from about ${before} to ${this.tokens} tokens.`,
    });
    return true;
  }

  /** Counts only the messages that are new since the last time. */
  #estimate(): number {
    const { messages } = this.#conversation.transcript;
    if (this.#counted.messages !== messages) this.#counted = { messages, length: 0, tokens: 0 };
    for (const message of messages.slice(this.#counted.length)) this.#counted.tokens += messageTokens(message);
    this.#counted.length = messages.length;
    return this.#headTokens + this.#counted.tokens;
  }
}

function roomIn(window: number): number {
  return window - Math.min(window / 5, MAX_REPLY_TOKENS);
}

/** The latest whole steps. The very last may take more room than the rest: the model has not yet seen its results. */
function lastSteps(messages: readonly Message[], room: number): Message[] {
  let start = messages.length;
  let tokens = 0;
  for (let index = messages.length - 1; index > 0; index--) {
    const message = messages[index];
    if (!message) break;
    tokens += messageTokens(message);
    if (tokens > room * (start === messages.length ? 0.7 : 0.2)) break;
    if (message.role === 'assistant') start = index;
  }
  return messages.slice(start);
}
