import { createParser } from 'eventsource-parser';
import { parseObject } from './json.ts';

/**
 * Cuts a response into the texts of its events. Servers label their answers loosely, so the first character decides
 * between server-sent events and JSON, which may be one value a line or one value in all.
 */
export class EventReader {
  /** The characters taken in since the last event. */
  waiting = 0;
  framing?: 'events' | 'lines' | 'whole' | 'page';
  #pending = '';
  #ready: string[] = [];
  #hadLine = false;
  readonly #parser = createParser({
    onEvent: ({ data }) => this.#ready.push(data),
    // Older builds of llama-server report a failure in a field of their own.
    onError: ({ field, value }) => field === 'error' && this.#ready.push(`{"error":${value}}`),
  });

  push(piece: string): string[] {
    this.waiting += piece.length;
    let text = piece;
    if (!this.framing) {
      text = piece.trimStart();
      if (text) this.framing = text.startsWith('{') ? 'lines' : text.startsWith('<') ? 'page' : 'events';
    }
    if (this.framing === 'events') this.#parser.feed(text);
    else this.#pending += text;
    if (this.framing === 'lines' && text.includes('\n')) this.#readLines();
    return this.#take();
  }

  /** Gives a last event that lacks its line ending. One that was cut off is left out, with all after it. */
  end(): string[] {
    if (this.framing === 'events') this.#parser.feed('\n\n');
    else this.#ready.push(this.#pending);
    const last = this.#take();
    const cut = last.findIndex((data) => data !== '[DONE]' && !parseObject(data));
    return cut < 0 ? last : last.slice(0, cut);
  }

  #readLines(): void {
    const lines = this.#pending.split('\n');
    if (!this.#hadLine && !parseObject(lines[0] ?? '')) {
      this.framing = 'whole';
      return;
    }
    this.#hadLine = true;
    this.#pending = lines.pop() ?? '';
    this.#ready = lines;
  }

  #take(): string[] {
    const ready = this.#ready;
    this.#ready = [];
    if (ready.length > 0) this.waiting = this.#pending.length;
    return ready.filter((data) => data.trim());
  }
}
