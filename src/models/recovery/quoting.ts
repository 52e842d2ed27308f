import type { ModelRequest } from '../wire.ts';
import type { WrittenCall } from './call-markup.ts';

/** Only this much of a line is looked at, so that a long one costs no more than a short one. */
const LOOK_BACK = 400;
const FENCE = /^\s*(`{3,}|~{3,})(.*)$/s;

/** Words such as these, where they are not part of a file's name, introduce something that is shown and not done. */
const SHOWING =
  /(?<![\w./-])(?:examples?|e\.g\.|for instance|such as|like (?:this|so)|looks? like\W*$|would (?!like)\w+|(?:could|might) \w+|you can|(?:not|n't|never) (?:run|execute|call|follow)|quot(?:e|es|ed|ing))(?![\w/-]|\.\w)/i;
const DOING =
  /\b(?:I['’](?:ll|m)|I (?:will|need|am|should|must)|let(?: me| us|['’]s)|we(?:['’]ll| will| need))\b|^\W*(?:now|next|first|then|(?:read|writ|edit|runn|check|search|call|us|look|open|creat|fix|updat|list)ing)\b/i;

/** Follows the words of a reply, to tell whether what comes next is the model's own act or something that it quotes. */
export class Prose {
  /** The marks that opened the code block that the text is in. */
  #fence = '';
  #line = '';
  #ticks = 0;
  #recent = '';
  #lastWasTick = false;
  #afterExample = false;

  add(text: string): void {
    for (const [index, piece] of text.split('\n').entries()) {
      if (index > 0) this.#endLine();
      this.#line += piece.slice(0, LOOK_BACK - this.#line.length);
      // A run of backticks counts once, also when it comes in two pieces.
      this.#ticks += (piece.match(/`+/g)?.length ?? 0) - (this.#lastWasTick && piece.startsWith('`') ? 1 : 0);
      if (piece) this.#lastWasTick = piece.endsWith('`');
    }
    this.#recent = (this.#recent + text).slice(-LOOK_BACK);
  }

  get atLineStart(): boolean {
    return this.#line.trim() === '';
  }

  /** In a code block, inline code, a block quote or quotation marks. */
  get inQuote(): boolean {
    return (
      Boolean(this.#fence) ||
      this.#ticks % 2 === 1 ||
      /^(?:\s*>| {4}|\t)/.test(this.#line) ||
      /(?:^|\s)["'“‘«]$/.test(this.#recent.slice(-2))
    );
  }

  /**
   * Whether the last sentence leads up to a call. A tag speaks for itself unless the sentence points at it, and
   * always where the model was `taught` to write it; plain JSON needs a sentence that says what the model is doing.
   */
  leadsToCall(tagged: boolean, taught: boolean): boolean {
    const sentence =
      this.#recent
        .trim()
        .split(/(?<=[.!?])(?<!e\.g\.)\s+|\n/)
        .at(-1) ?? '';
    if (SHOWING.test(sentence)) return false;
    if (this.#afterExample) return DOING.test(sentence);
    return !sentence || DOING.test(sentence) || (tagged && (taught || !/[:\w]$/.test(sentence)));
  }

  /** Notes the end of a call. One that follows an example is another example, unless words between them say otherwise. */
  passCall(wasExample: boolean): void {
    this.#afterExample = wasExample;
    this.#recent = '';
    this.#line = '';
  }

  #endLine(): void {
    const [, marks = '', rest = ''] = FENCE.exec(this.#line) ?? [];
    if (!this.#fence) this.#fence = rest.includes('`') ? '' : marks;
    else if (marks.startsWith(this.#fence) && !rest.trim()) this.#fence = '';
    this.#line = '';
    this.#ticks = 0;
    this.#lastWasTick = false;
  }
}

/** Without spacing, escapes, punctuation and line numbers, which differ between a file and a model's copy of it. */
function lettersOf(text: string): string {
  return text.replace(/\\[nrt]|\P{L}/gu, '');
}

/** The most letters of markup between a tool's name and its arguments. */
const MAX_HEADING = 40;
const MAY_HOLD_CALL = /"(?:arguments|parameters|args|input)\\?"|tool_call|<function=|to=functions|python_tag/i;

/** What the model was given to read: files, results, piped input. */
export class GivenText {
  readonly #request: ModelRequest;
  #letters?: string[];

  constructor(request: ModelRequest) {
    this.#request = request;
  }

  /** Whether the call stands in it. */
  holds({ name, source }: WrittenCall): boolean {
    const { system, messages } = this.#request;
    this.#letters ??= [system, ...messages.flatMap(({ role, text }) => (role === 'assistant' ? [] : text))]
      .filter((text) => MAY_HOLD_CALL.test(text))
      .map(lettersOf);
    const [tool, wanted] = [lettersOf(name), lettersOf(source)];
    return this.#letters.some((letters) => {
      for (let at = letters.indexOf(wanted); at >= 0 && at < letters.length; at = letters.indexOf(wanted, at + 1)) {
        const near = letters.slice(Math.max(0, at - MAX_HEADING - tool.length), at + wanted.length + tool.length);
        if (near.includes(tool)) return true;
      }
      return false;
    });
  }
}
