import { tokenFinder } from './token-shapes.ts';

export const REDACTION_MARK = '[REDACTED]';
export const MIN_SECRET_LENGTH = 8;
/** How much text beyond a cut `redactSlice` should be given, so that it sees a secret that the cut would split. */
export const REDACTION_MARGIN = 16384;

/** The header of a private key that later text may still add to. */
const OPEN_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?![\s\S]*?-----(?:END [A-Z ]{0,40}-----|BEGIN ))/;

export type Span = [start: number, end: number];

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
  /** The values that hold the end of a word, which a stream cannot find by looking at one word. */
  readonly #phrases: string[] = [];
  readonly #findTokens = tokenFinder();
  #margin = REDACTION_MARGIN;

  /** Learns a value, also as it would be spelled with other line endings, or inside JSON, a URL or base64. */
  add(value: string): void {
    if (value.length < MIN_SECRET_LENGTH || this.#values.has(value)) return;
    const bytes = Buffer.from(value);
    const spellings = [
      value,
      value.replace(/\r?\n/g, '\n'),
      value.replace(/\r?\n/g, '\r\n'),
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(bytes.toString()),
      bytes.subarray(0, bytes.length - (bytes.length % 3)).toString('base64'),
    ];
    for (const spelling of new Set(spellings)) {
      if (REDACTION_MARK.includes(spelling)) continue;
      this.#values.add(spelling);
      this.#margin = Math.max(this.#margin, spelling.length);
      if (/[^!-~]/.test(spelling)) this.#phrases.push(spelling);
    }
  }

  /** Learns all that `other` knows by now. */
  addFrom(other: Redactor): void {
    for (const value of other.#values) this.add(value);
  }

  redact(text: string): string {
    return this.redactSlice(text, 0, text.length);
  }

  /** `text.slice(start, end)`, redacted. A secret that crosses either cut is still hidden. */
  redactSlice(text: string, start: number, end: number): string {
    return replaceSpans(text, start, end, this.spans(text, start, end), () => REDACTION_MARK);
  }

  /** Like `redactSlice`, but each line of a secret gets a mark of its own, so that line numbers stay true. */
  redactLines(text: string, start = 0, end = text.length): string {
    return replaceSpans(text, start, end, this.spans(text, start, end), ([from, to]) =>
      text.slice(Math.max(from, start), Math.min(to, end)).replace(/[^\n]+/g, REDACTION_MARK),
    );
  }

  /** Redacts every string in a JSON value, keys included. */
  redactAll<T>(value: T): T {
    if (typeof value === 'string') return this.redact(value) as T;
    if (Array.isArray(value)) return value.map((item) => this.redactAll(item)) as T;
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.redact(key), this.redactAll(item)]),
    ) as T;
  }

  /** For text that arrives in pieces, where a secret may be split between two of them. */
  stream(): RedactingStream {
    let held = '';
    // What comes before this index has been given out, and is only kept to recognise a secret that began there.
    let start = 0;
    const release = (end: number): string => {
      if (end <= start) return '';
      const spans = this.spans(held, start, end);
      const text = replaceSpans(held, start, end, spans, ([from]) => (from < start ? '' : REDACTION_MARK));
      const isCleanCut = endsWord(held.charCodeAt(end - 1)) && (spans.at(-1)?.[1] ?? 0) <= end && !OPEN_KEY.test(held);
      start = isCleanCut ? 0 : Math.min(end, this.#margin);
      held = held.slice(end - start);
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

  /** Where the secrets that reach into `text.slice(start, end)` lie: in order, with those that overlap joined. */
  spans(text: string, start = 0, end = text.length): Span[] {
    if (text.length < MIN_SECRET_LENGTH || end <= start) return [];
    const offset = Math.max(0, start - this.#margin);
    const window = text.slice(offset, end + this.#margin);
    const found: Span[] = [];
    for (const value of this.#values) {
      const places: Span[] = [];
      for (let at = window.indexOf(value); at >= 0; at = window.indexOf(value, at + 1)) {
        join(places, [offset + at, offset + at + value.length]);
      }
      for (const place of places) found.push(place);
    }
    for (const [from, to] of this.#findTokens(window)) found.push([offset + from, offset + to]);
    const joined: Span[] = [];
    for (const span of found.sort((a, b) => a[0] - b[0])) join(joined, span);
    return joined.filter(([from, to]) => from < end && to > start);
  }

  /** The last word may be the start of a secret, and so may the start of a private key or of a known phrase. */
  #settledLength(text: string): number {
    // The floor moves in steps, so that endless unsettled text is not redacted again for every character.
    const floor = Math.max(0, Math.floor((text.length - this.#margin) / 1024) * 1024);
    let length = text.length;
    while (length > floor && !endsWord(text.charCodeAt(length - 1))) length--;
    const header = OPEN_KEY.exec(text) ?? /-----BEGIN [A-Z -]{0,60}$/.exec(text);
    if (header) length = Math.min(length, header.index);
    for (const phrase of this.#phrases) {
      for (let at = Math.max(0, text.length - phrase.length + 1); at < length; at++) {
        if (text[at] === phrase[0] && phrase.startsWith(text.slice(at))) length = at;
      }
    }
    return Math.max(length, floor);
  }
}

/** White space, or any character of the scripts that are written without it. No token shape holds one of those. */
function endsWord(code: number): boolean {
  return (
    code === 32 || (code >= 9 && code <= 13) || (code >= 0x2e80 && code < 0xd800) || (code >= 0xe00 && code < 0xf00)
  );
}

/** Adds a span that starts no earlier than the last one. */
function join(spans: Span[], span: Span): void {
  const last = spans.at(-1);
  if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
  else spans.push(span);
}

function replaceSpans(text: string, start: number, end: number, spans: Span[], mark: (span: Span) => string): string {
  let result = '';
  let position = start;
  for (const span of spans) {
    result += text.slice(position, Math.max(position, span[0])) + mark(span);
    position = span[1];
  }
  return result + text.slice(position, Math.max(position, end));
}
