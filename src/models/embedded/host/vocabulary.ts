import type { Model, Token } from './llama.ts';

/** Marks a place that no token may span. Unicode keeps this code point for a program's internal use. */
const BREAK = '\uFDD0';
const TOKEN_TYPE = { unknown: 2, control: 3, userDefined: 4 } as const;

export function sharedLength(a: readonly Token[], b: readonly Token[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/**
 * Turns prompts into tokens, such that only the chat template can produce a special one. Turning special tokens off
 * for message text would not do: llama.cpp matches user-defined ones, such as `<tool_response>`, regardless.
 */
export class Vocabulary {
  readonly #model: Model;
  readonly #special = new Set<Token>();
  readonly #startOfSpecial: RegExp;

  constructor(model: Model) {
    this.#model = model;
    const { tokens = [], token_type: types = [] } = model.fileInfo.metadata.tokenizer?.ggml ?? {};
    const spellings: string[] = [];
    tokens.forEach((text, token) => {
      const type = types[token];
      // Some vocabularies also mark plain runs of white space as user-defined.
      const isTag = type === TOKEN_TYPE.userDefined ? /^[<[].+[>\]]$/.test(text) : false;
      const looksControl = /^<\|.+\|>$/.test(text);
      if (!text || !(type === TOKEN_TYPE.control || type === TOKEN_TYPE.unknown || isTag || looksControl)) return;
      this.#special.add(token);
      spellings.push(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    });
    this.#startOfSpecial = new RegExp(`(?=${spellings.join('|') || '(?!)'}).`, 'gsu');
  }

  /** Puts a break inside every spelling of a special token. The model still sees each character. */
  readonly quote = (text: string): string =>
    text.replaceAll(BREAK, '\uFFFD').replace(this.#startOfSpecial, `$&${BREAK}`);

  /** For a name, which a template may follow with the `>` that would complete a special token. */
  readonly quoteName = (name: string): string => (/^[\w.$-]*$/.test(name) ? name : this.quote(name) + BREAK);

  /** The tokens of a whole prompt whose message text has been quoted. */
  encode(prompt: string): Token[] {
    const tokens = prompt
      .split(BREAK)
      .flatMap((piece, index) => this.#model.tokenize(piece, true, index > 0 ? 'trimLeadingSpace' : undefined));
    const { bos, shouldPrependBosToken } = this.#model.tokens;
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  /**
   * A model may spell its reply in other tokens than the tokenizer would. This gives `prompt` in the spelling of
   * `known` wherever the text between two special tokens is the same, so that it need not be evaluated again.
   */
  respell(prompt: readonly Token[], known: readonly Token[]): Token[] {
    const runEnd = (tokens: readonly Token[], start: number): number => {
      let end = start;
      while (end < tokens.length && !this.#special.has(tokens[end] as Token)) end++;
      return end;
    };
    let inPrompt = 0;
    let inKnown = 0;
    while (inPrompt < prompt.length && inKnown < known.length) {
      const ours = prompt.slice(inPrompt, Math.max(inPrompt + 1, runEnd(prompt, inPrompt)));
      const theirs = known.slice(inKnown, Math.max(inKnown + 1, runEnd(known, inKnown)));
      if (ours.length !== theirs.length || sharedLength(ours, theirs) < ours.length) {
        if (this.#special.has(ours[0] as Token) || this.#special.has(theirs[0] as Token)) break;
        if (this.#model.detokenize(ours, true) !== this.#model.detokenize(theirs, true)) break;
      }
      inPrompt += ours.length;
      inKnown += theirs.length;
    }
    return [...known.slice(0, inKnown), ...prompt.slice(inPrompt)];
  }
}
