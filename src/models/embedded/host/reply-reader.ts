import type { Delta } from '../../wire.ts';
import { CALL_OPEN } from './call-syntax.ts';

const THINK_OPEN = '<think>';
const THINK_CLOSE = '</think>';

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

/** Whether text ends inside a code block or inline code, where a call is an example and must not run. */
function endsInCode(text: string): boolean {
  const fences = text.match(/^[ \t]*```/gm)?.length ?? 0;
  const ticks = text.slice(text.lastIndexOf('\n') + 1).match(/`/g)?.length ?? 0;
  return fences % 2 === 1 || ticks % 2 === 1;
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
  #thought: boolean;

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
    this.#emit(opensCall ? prefill.slice(0, -CALL_OPEN.length).trimEnd() : prefill);
    this.state = opensCall ? 'call' : 'text';
  }

  push(piece: string): void {
    this.pending += piece;
    if (this.state === 'start' && !this.#thought && this.pending.trimStart().startsWith(THINK_OPEN)) {
      this.pending = this.pending.trimStart().slice(THINK_OPEN.length);
      this.#thought = true;
      this.state = 'thinking';
    }
    if (this.state === 'thinking') this.#readThought();
    if (this.state === 'start') {
      if (this.#thought) this.pending = this.pending.trimStart();
      if (this.#thought ? this.pending : !THINK_OPEN.startsWith(this.pending.trimStart())) this.state = 'text';
    }
    if (this.state === 'text') this.#readText();
  }

  /** Lets go of what was held back in case it began a marker. */
  end(): void {
    if (this.state === 'text' || this.state === 'start') this.#emit(this.#take(this.pending.length));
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
    const stopAt = Math.min(...this.#stop.map((stop) => this.pending.indexOf(stop)).filter((at) => at >= 0));
    const callAt = this.#options.hasTools ? this.pending.indexOf(CALL_OPEN) : -1;
    if (callAt >= 0 && callAt < stopAt && !endsInCode(this.text + this.pending.slice(0, callAt))) {
      this.#emit(this.#take(callAt).trimEnd());
      this.#take(CALL_OPEN.length);
      this.state = 'call';
    } else if (stopAt < this.pending.length) {
      this.#emit(this.#take(stopAt));
      this.state = 'stopped';
    } else {
      let safe = this.pending.length - heldBack(this.pending, this.#stop);
      // The white space before a call belongs to the template, which puts it back in the next prompt.
      if (this.#options.hasTools) {
        safe = Math.min(
          safe,
          this.pending.slice(0, this.pending.length - heldBack(this.pending, [CALL_OPEN])).trimEnd().length,
        );
      }
      this.#emit(this.#take(safe));
    }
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
