import type { ParsedCall } from '../embedded/host/call-syntax.ts';
import { heldBack } from '../embedded/host/reply-reader.ts';
import type { Delta, ModelRequest } from '../wire.ts';
import { Cursor, JSON_CALL_START, type Markup, readMarkup } from './call-markup.ts';
import { GivenText, Prose } from './quoting.ts';

const TAGS = [
  '<tool_call>',
  '<function=',
  '[TOOL_CALLS]',
  '<|python_tag|>',
  '<|start|>',
  '<|channel|>',
  '<|end|>',
  '<|return|>',
];
/** A tag, or what JSON begins with. */
const OPENING = /<tool_call>|<function=|\[TOOL_CALLS\]|<\|(?:python_tag|start|channel|end|return)\|>|```|[[{]/g;
/** JSON that is a call has shown its tool's name by here. */
const LOOK_AHEAD = 200;
const MAY_BECOME_CALL =
  /^(?:```(?:\w*[ \t\r]*$|(?:json|tool_call|tool_code)?\s+))?(?:\[\s*)?(?:\{\s*(?:"\w*$|"(?:name|tool|function|type|id)"|$)|$)/;

type Piece = { text: string; markup?: Markup };

/**
 * Recovers the calls that a model wrote as text. Words are passed on as they arrive, up to the first thing that may
 * be a call; from there the reply is held until it ends, since what follows a call tells whether it was meant.
 */
export class CallFinder {
  readonly #request: ModelRequest;
  /** The model was told to write its calls as text. */
  readonly #taught: boolean;
  readonly #onDelta: (delta: Delta) => void;
  readonly #prose = new Prose();
  readonly #given: GivenText;
  #shown = '';
  #pending = '';
  /** White space that has been read, and is shown once words follow it. */
  #space = '';
  #holding = false;

  constructor(request: ModelRequest, taught: boolean, onDelta: (delta: Delta) => void) {
    this.#request = request;
    this.#given = new GivenText(request);
    this.#taught = taught;
    this.#onDelta = onDelta;
  }

  push(text: string): void {
    if (this.#request.tools.length === 0) {
      this.#show(text);
      return;
    }
    this.#pending += text;
    if (!this.#holding) this.#showWords(this.#advance(false));
    if (this.#holding) this.#onDelta({ type: 'call' });
  }

  end(): { text: string; calls: ParsedCall[] } {
    const pieces = this.#pieces();
    // A model that calls a tool stops to wait for it. One that goes on talking was only showing the call.
    const last = pieces.findLast(({ text, markup }) => (markup ? markup.calls.length > 0 : text.trim()));
    const calls: ParsedCall[] = [];
    for (const { text, markup } of pieces) {
      const meant = markup && (last?.markup || markup.calls.length === 0 || (this.#taught && markup.tagged));
      if (!meant) this.#showWords(text);
      else {
        if (markup.thought) this.#onDelta({ type: 'reasoning', text: markup.thought });
        for (const { source, ...call } of markup.calls) calls.push(call);
      }
    }
    if (calls.length === 0) this.#show(this.#space);
    return { text: this.#shown, calls };
  }

  /** Cuts what is left of the reply into words and markup. */
  #pieces(): Piece[] {
    const pieces: Piece[] = [];
    for (;;) {
      pieces.push({ text: this.#advance(true) });
      if (!this.#pending) return pieces;
      const cursor = new Cursor(this.#pending, 0);
      const markup = readMarkup(cursor, this.#request.tools);
      // All that was read is passed over, meant or not: a call inside another's arguments is only text.
      const text = this.#pending.slice(0, Math.max(cursor.at, 1));
      this.#pending = this.#pending.slice(text.length);
      const meant = markup !== undefined && this.#isMeant(markup);
      pieces.push(meant ? { text, markup } : { text });
      if (markup) this.#prose.passCall(!meant);
      else this.#prose.add(text);
    }
  }

  #isMeant({ calls, tagged }: Markup): boolean {
    if (calls.length === 0) return true;
    // Where text is the agreed way to call, a wrong name goes to the gate, which tells the model the right ones.
    const known = (this.#taught && tagged) || calls.every(({ name }) => this.#offers(name));
    return known && this.#prose.leadsToCall(tagged, this.#taught) && !calls.some((call) => this.#given.holds(call));
  }

  #offers(name: string | undefined): boolean {
    return this.#request.tools.some((tool) => tool.name === name);
  }

  /** Takes the words before the next thing that may be a call. */
  #advance(ended: boolean): string {
    const text = this.#pending;
    const limit = ended ? text.length : text.length - heldBack(text, [...TAGS, '```']);
    let taken = 0;
    const takeTo = (end: number): string => {
      this.#prose.add(text.slice(taken, end));
      taken = end;
      this.#pending = text.slice(end);
      return text.slice(0, end);
    };
    for (const { index, 0: opening } of text.matchAll(OPENING)) {
      if (index >= limit) break;
      takeTo(index);
      const isTag = TAGS.includes(opening);
      if (!(isTag || this.#prose.atLineStart) || this.#prose.inQuote) continue;
      const ahead = text.slice(index, index + LOOK_AHEAD);
      const name = JSON_CALL_START.exec(ahead)?.[1];
      this.#holding = isTag || this.#offers(name);
      const undecided = !ended && !name && ahead.length < LOOK_AHEAD && MAY_BECOME_CALL.test(ahead);
      if (this.#holding || undecided) return takeTo(index);
    }
    return takeTo(limit);
  }

  #showWords(text: string): void {
    const words = text.trimEnd();
    if (words) this.#show(this.#space + words);
    this.#space = words ? text.slice(words.length) : this.#space + text;
  }

  #show(text: string): void {
    this.#shown += text;
    if (text) this.#onDelta({ type: 'text', text });
  }
}
