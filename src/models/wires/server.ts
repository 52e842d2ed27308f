import type { IncomingMessage } from 'node:http';
import type { ProviderEntry } from '../../config/schema.ts';
import { send } from '../http.ts';
import { ModelError } from '../wire.ts';
import { EventReader } from './event-reader.ts';
import { type Advice, connectionFault, type Rejection, rejectionOf, unfinished } from './faults.ts';
import { parseObject } from './json.ts';

/** The most characters in one event, one reply or one description of a server. */
export const MAX_CHARACTERS = 32 * 1024 * 1024;
/** Every token comes wrapped in an event, so a stream is many times its reply. */
const MAX_STREAM_CHARACTERS = 8 * MAX_CHARACTERS;
const MAX_ERROR_CHARACTERS = 64 * 1024;
const MAX_REDIRECTS = 3;
const PROBE_MS = 5000;
const LINGER_MS = 250;

/** Stands for the `[DONE]` with which Chat Completions streams end. */
export const DONE = Object.freeze({});

export interface ServerOptions {
  /** In place of `api_key` as a bearer token. */
  headers?: Record<string, string>;
  advice?: Advice;
}

export interface Listener {
  onBytes(): void;
  /** The request is about to be sent again, to another path. */
  onResend(why: string): void;
}

async function readUpTo(response: IncomingMessage, limit: number): Promise<string> {
  let text = '';
  for await (const piece of response.setEncoding('utf8')) {
    text += piece;
    if (text.length > limit) break;
  }
  return text;
}

/** HTTP to one model server. Every failure is a `ModelError`, or the signal's reason. */
export class Server {
  readonly url: URL;
  readonly #headers: Record<string, string>;
  readonly #advice: Advice;
  #answered = false;

  constructor(url: URL, entry: ProviderEntry, { headers, advice = {} }: ServerOptions = {}) {
    this.url = url;
    const key = headers ?? (entry.api_key ? { authorization: `Bearer ${entry.api_key}` } : {});
    this.#headers = { 'content-type': 'application/json', ...key, ...entry.headers };
    this.#advice = advice;
  }

  /** Asks for a JSON answer. `path` is relative to the base URL. */
  async json<T>(path: string, signal: AbortSignal, body?: object): Promise<T> {
    const response = await this.#open(path, body && JSON.stringify(body), signal);
    const text = await readUpTo(response, MAX_CHARACTERS).catch((error: unknown) => {
      signal.throwIfAborted();
      throw unfinished(this.url.origin, error);
    });
    try {
      return JSON.parse(text) ?? {};
    } catch {
      throw this.notAnApi('it sent no JSON');
    }
  }

  /** Asks for what a server may not have. Only the faults in `raise` are errors; any other gives `undefined`. */
  async probe<T>(
    path: string,
    signal: AbortSignal,
    { body, raise = [] }: { body?: object; raise?: string[] } = {},
  ): Promise<T | undefined> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), PROBE_MS);
    try {
      return await this.json<T>(path, AbortSignal.any([signal, late.signal]), body);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ModelError && raise.includes(error.fault.kind)) throw error;
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Gives the events of a streamed answer. An answer that is not streamed is one event. */
  async *events<T>(path: string, body: Buffer, listener: Listener, signal: AbortSignal): AsyncGenerator<T> {
    const response = await this.#open(path, body, signal, listener.onResend);
    const reader = new EventReader();
    let received = 0;
    try {
      for await (const piece of response.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
        const events = reader.push(piece);
        if (reader.framing === 'page') throw this.notAnApi('it sent a web page');
        received += piece.length;
        if (reader.waiting > MAX_CHARACTERS || received > MAX_STREAM_CHARACTERS) throw this.tooLarge();
        listener.onBytes();
        for (const data of events) yield this.#parse(data) as T;
      }
      for (const data of reader.end()) yield this.#parse(data) as T;
    } catch (error) {
      response.destroy();
      signal.throwIfAborted();
      throw error instanceof ModelError ? error : unfinished(this.url.origin, error);
    } finally {
      // Read to its end, the connection serves the next request. One that the server keeps busy is dropped.
      response.on('error', () => {}).resume();
      if (!response.complete) setTimeout(() => response.destroy(), LINGER_MS).unref();
      else if (!response.closed) await new Promise((resolve) => response.once('close', resolve));
    }
  }

  /** The error for a failure that was reported inside a stream. */
  failure(event: object): Rejection {
    return rejectionOf(this.url.origin, { body: JSON.stringify(event) }, this.#advice);
  }

  tooLarge(): ModelError {
    const next = "Set the provider's max_output_tokens, or check the server.";
    return new ModelError(`${this.url.origin} sent a reply of more than ${MAX_CHARACTERS / 1024 ** 2} MB. ${next}`);
  }

  notAnApi(reason: string): ModelError {
    const next = "Check the provider's type and base_url.";
    return new ModelError(`${this.url.origin} did not answer as this type of server does (${reason}). ${next}`);
  }

  #parse(data: string): object {
    if (data === '[DONE]') return DONE;
    const event = parseObject(data);
    // To pass over an event could lose the middle of a file that is being written.
    if (!event) throw new ModelError(`${this.url.origin} sent an event that is not JSON.`, { kind: 'transient' });
    if (event.error || event.type === 'error' || event.object === 'error') throw this.failure(event);
    return event;
  }

  #locate(path: string): URL {
    const base = new URL(this.url);
    base.pathname = base.pathname.replace(/\/?$/, '/');
    const target = new URL(path, base);
    target.search ||= base.search;
    return target;
  }

  async #open(
    path: string,
    body: string | Buffer | undefined,
    signal: AbortSignal,
    onResend?: Listener['onResend'],
  ): Promise<IncomingMessage> {
    const { origin } = this.url;
    let target = this.#locate(path);
    for (let redirects = 0; ; redirects++) {
      const idle = this.#answered;
      this.#answered = false;
      const response = await send(target, { headers: this.#headers, body, signal }).catch((error: unknown) => {
        signal.throwIfAborted();
        throw connectionFault(origin, error, idle, this.#advice);
      });
      this.#answered = true;
      const { statusCode: status = 0, headers } = response;
      if (status < 300) return response;
      const text = await readUpTo(response, MAX_ERROR_CHARACTERS).catch(() => '');
      signal.throwIfAborted();
      const { location } = headers;
      if (status >= 400 || !location || !URL.canParse(location, target.href))
        throw rejectionOf(origin, { status, body: text, headers }, this.#advice);
      target = new URL(location, target);
      // The prompt and the key go only where the user sent them.
      if (target.origin !== origin || redirects === MAX_REDIRECTS) {
        throw new ModelError(
          `${origin} redirects to ${target.origin}${target.pathname}, which was not followed. ` +
            "If that address is right, put it in the provider's base_url.",
        );
      }
      onResend?.(`${origin} redirects to ${target.pathname}.`);
    }
  }
}
