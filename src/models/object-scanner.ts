/** Finds where a JSON object ends, by its braces alone, in a text that may come in pieces. */
export class ObjectScanner {
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** Gives the index after the closing brace, if that is in this piece. */
  scan(piece: string, start = 0): number | undefined {
    for (let at = start; at < piece.length; at++) {
      const character = piece[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === '\\') this.#escaped = true;
      else if (character === '"') this.#inString = !this.#inString;
      else if (!this.#inString && character === '{') this.#depth++;
      else if (!this.#inString && character === '}' && --this.#depth === 0) return at + 1;
    }
    return undefined;
  }
}

/** Where the JSON object at `start` ends, or the text does. */
export function endOfObject(text: string, start: number): number {
  return new ObjectScanner().scan(text, start) ?? text.length;
}
