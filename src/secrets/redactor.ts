import { tokenShapes } from './token-shapes.ts';

export const REDACTION_MARK = '[REDACTED]';
export const MIN_SECRET_LENGTH = 8;
/** How much text beyond a cut `redactSlice` should be given, so that it sees a secret that the cut would split. */
export const REDACTION_MARGIN = 8192;

const KEY_HEADER = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?![\s\S]*-----END [A-Z ]{0,40}-----)/;

type Span = [start: number, end: number];

export interface RedactingStream {
  /** Gives the part of the text so far that no later text can turn into a secret. */
  push(text: string): string;
  end(): string;
}

export function countMarks(text: string): number {
  return text.split(REDACTION_MARK).length - 1;
}

/** Replaces known secret values and well-known token shapes with a mark. */
export class Redactor {
  readonly #values = new Set<string>();
  /** The values that hold white space, which a stream cannot find by looking at one word. */
  readonly #phrases: string[] = [];
  readonly #shapes = tokenShapes();

  /** Learns a value, also as it would be spelled inside JSON, a URL or base64. */
  add(value: string): void {
    if (value.length < MIN_SECRET_LENGTH || this.#values.has(value)) return;
    const bytes = Buffer.from(value);
    const spellings = [
      value,
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(bytes.toString()),
      bytes.subarray(0, bytes.length - (bytes.length % 3)).toString('base64'),
    ];
    for (const spelling of new Set(spellings)) {
      if (REDACTION_MARK.includes(spelling)) continue;
      this.#values.add(spelling);
      if (/\s/.test(spelling)) this.#phrases.push(spelling);
    }
  }

  redact(text: string): string {
    return this.redactSlice(text, 0, text.length);
  }

  /** `text.slice(start, end)`, redacted. A secret that crosses either cut is still hidden. */
  redactSlice(text: string, start: number, end: number): string {
    let result = '';
    let position = start;
    for (const [from, to] of this.#spans(text)) {
      if (to <= position || from >= end) continue;
      result += text.slice(position, Math.max(position, from)) + REDACTION_MARK;
      position = to;
    }
    return result + text.slice(position, Math.max(position, end));
  }

  /** Redacts every string in a JSON value. */
  redactAll<T>(value: T): T {
    if (typeof value === 'string') return this.redact(value) as T;
    if (Array.isArray(value)) return value.map((item) => this.redactAll(item)) as T;
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.redactAll(item)])) as T;
  }

  /** For text that arrives in pieces, where a secret may be split between two of them. */
  stream(): RedactingStream {
    let held = '';
    const release = (length: number): string => {
      const text = this.redactSlice(held, 0, length);
      held = held.slice(length);
      return text;
    };
    return {
      push: (text) => {
        held += text;
        return release(this.#settledLength(held));
      },
      end: () => release(held.length),
    };
  }

  #settledLength(text: string): number {
    const floor = Math.max(0, text.length - REDACTION_MARGIN);
    const tail = text.slice(floor);
    // The last word may be the start of a secret, and so may the start of a private key or of a known phrase.
    let length = text.length;
    while (length > floor && !/\s/.test(text.charAt(length - 1))) length--;
    const header = KEY_HEADER.exec(tail) ?? /-----BEGIN [A-Z -]{0,60}$/.exec(tail);
    if (header) length = Math.min(length, floor + header.index);
    for (const phrase of this.#phrases) {
      for (let at = Math.max(0, text.length - phrase.length + 1); at < length; at++) {
        if (text[at] === phrase[0] && phrase.startsWith(text.slice(at))) length = at;
      }
    }
    return this.#spans(text).find(([from, to]) => from < length && length < to)?.[0] ?? length;
  }

  /** Where the secrets lie: in order, with those that overlap joined. */
  #spans(text: string): Span[] {
    if (text.length < MIN_SECRET_LENGTH) return [];
    const found: Span[] = [];
    for (const value of this.#values) {
      for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) found.push([at, at + value.length]);
    }
    for (let match = this.#shapes.exec(text); match; match = this.#shapes.exec(text)) {
      found.push([match.index, this.#shapes.lastIndex]);
    }
    const joined: Span[] = [];
    for (const span of found.sort((a, b) => a[0] - b[0])) {
      const last = joined.at(-1);
      if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
      else joined.push(span);
    }
    return joined;
  }
}
