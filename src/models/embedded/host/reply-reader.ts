import type { Delta } from '../../wire.ts';
import { CALL_OPEN } from './call-syntax.ts';

const THINK_OPEN = '<think>';
const THINK_CLOSE = '</think>';
const FENCE = '```';

/** How much of the end of `text` could be the start of one of the markers. */
export function heldBack(text: string, markers: readonly string[]): number {
  let longest = 0;
  for (const marker of markers) {
    for (let length = Math.min(marker.length - 1, text.length); length > longest; length--) {
      if (text.endsWith(marker.slice(0, length))) longest = length;
    }
  }
  return longest;
}

/** Follows a text into and out of code blocks and inline code, where a call is an example and must not run. */
class CodeTracker {
  #inFence = false;
  #inTicks = false;
  /** The first characters of the line, after its indentation. */
  #head = '';

  get inCode(): boolean {
    return this.#inFence || this.#inTicks;
  }

  add(text: string): void {
    for (const character of text) {
      if (character === '\n') {
        this.#head = '';
        this.#inTicks = false;
        continue;
      }
      if (character === '`') this.#inTicks = !this.#inTicks;
      if (this.#head.length >= FENCE.length) continue;
      this.#head = (this.#head + character).trimStart();
      if (this.#head === FENCE) this.#inFence = !this.#inFence;
    }
  }
}

export interface ReaderOptions {
  stop: readonly string[];
  hasTools: boolean;
  /** The prompt ended inside a thought. */
  thinking: boolean;
  onDelta: (delta: Delta) => void;
}

/** Sorts a reply, as it arrives, into reasoning and text, up to a stop string or the first call. */
export class ReplyReader {
  text = '';
  state: 'start' | 'thinking' | 'text' | 'call' | 'stopped';
  /** In the state `call`, what arrived after the opening marker. */
  pending = '';
  readonly #options: ReaderOptions;
  readonly #stop: readonly string[];
  readonly #code = new CodeTracker();
  #thought: boolean;
  /** White space that is held back: before a thought or a call it belongs to the template. */
  #space = '';

  constructor(options: ReaderOptions) {
    this.#options = options;
    this.#stop = options.stop.filter(Boolean);
    this.#thought = options.thinking;
    this.state = options.thinking ? 'thinking' : 'start';
  }

  /** Takes words that the model did not write. Stop strings do not apply to them. */
  begin(prefill: string): void {
    if (!prefill) return;
    const opensCall = this.#options.hasTools && prefill.endsWith(CALL_OPEN);
    this.#code.add(prefill);
    this.#emit(opensCall ? prefill.slice(0, -CALL_OPEN.length).trimEnd() : prefill);
    this.state = opensCall ? 'call' : 'text';
  }

  push(piece: string): void {
    this.pending += piece;
    if (this.state === 'start' && !this.#thought) this.#readStart();
    if (this.state === 'thinking') this.#readThought();
    if (this.state === 'start' && this.#thought) {
      this.pending = this.pending.trimStart();
      if (this.pending) this.state = 'text';
    }
    if (this.state === 'text') this.#readText();
  }

  /** Lets go of what was held back in case it began a marker. */
  end(): void {
    if (this.state === 'text' || this.state === 'start')
      this.#emit(this.#takeSpace() + this.#take(this.pending.length));
  }

  #readStart(): void {
    this.#space += this.#take(this.pending.length - this.pending.trimStart().length);
    if (this.pending.startsWith(THINK_OPEN)) {
      this.#takeSpace();
      this.#take(THINK_OPEN.length);
      this.#thought = true;
      this.state = 'thinking';
    } else if (!THINK_OPEN.startsWith(this.pending)) {
      this.pending = this.#takeSpace() + this.pending;
      this.state = 'text';
    }
  }

  #readThought(): void {
    const end = this.pending.indexOf(THINK_CLOSE);
    const text = this.#take(end >= 0 ? end : this.pending.length - heldBack(this.pending, [THINK_CLOSE]));
    if (text) this.#options.onDelta({ type: 'reasoning', text });
    if (end < 0) return;
    this.#take(THINK_CLOSE.length);
    this.state = 'start';
  }

  #readText(): void {
    const { hasTools } = this.#options;
    let stopAt = Math.min(...this.#stop.map((stop) => this.pending.indexOf(stop)).filter((at) => at >= 0));
    for (let callAt = hasTools ? this.pending.indexOf(CALL_OPEN) : -1; callAt >= 0 && callAt < stopAt; ) {
      this.#pass(callAt);
      if (!this.#code.inCode) {
        this.#take(CALL_OPEN.length);
        this.state = 'call';
        return;
      }
      stopAt -= callAt;
      callAt = this.pending.indexOf(CALL_OPEN, 1);
    }
    if (stopAt < this.pending.length) {
      this.#emit(this.#takeSpace() + this.#take(stopAt));
      this.state = 'stopped';
    } else this.#pass(this.pending.length - heldBack(this.pending, hasTools ? [...this.#stop, CALL_OPEN] : this.#stop));
  }

  /** Passes on the start of what is pending, less any white space at its end that may come before a call. */
  #pass(length: number): void {
    const text = this.#take(length);
    const { hasTools } = this.#options;
    const words = hasTools ? text.trimEnd() : text;
    if (hasTools) this.#code.add(text);
    if (words) this.#emit(this.#takeSpace() + words);
    this.#space += text.slice(words.length);
  }

  #takeSpace(): string {
    const space = this.#space;
    this.#space = '';
    return space;
  }

  #take(length: number): string {
    const taken = this.pending.slice(0, length);
    this.pending = this.pending.slice(length);
    return taken;
  }

  #emit(text: string): void {
    this.text += text;
    if (text) this.#options.onDelta({ type: 'text', text });
  }
}
