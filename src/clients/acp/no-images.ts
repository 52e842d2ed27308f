const BREAK = '\u200b';
const IMAGE_START = /(?:!\[|<im[ag])$/i;
const OPENING = /^(`{3,})[^`]*$/;
/** A line after which only a whole Markdown parser could say where code begins and ends. */
const DOUBTFUL = /^<|^[\s>*+\d.)-]*(?:`{3}|~{3}|<)/;

/**
 * An editor may load the images in a reply, and an image's URL can carry data away. This breaks their syntax as the
 * text streams by, but leaves plain code blocks as they are, since people copy from them.
 */
export class NoImages {
  #line = '';
  #tail = '';
  #fence?: string;
  #inDoubt: boolean;

  constructor({ keepsCode = true } = {}) {
    this.#inDoubt = !keepsCode;
  }

  push(text: string): string {
    let shown = '';
    for (const character of text) {
      this.#tail = this.#tail.slice(-3) + character;
      shown += !this.#fence && IMAGE_START.test(this.#tail) ? BREAK + character : character;
      if (character === '\n' || character === '\r') this.#endLine();
      else this.#line += character;
    }
    return shown;
  }

  /** Gives what ends the text cleanly, whether or not the editor joins the next one to it. */
  end(): string {
    const lineEnd = this.push('\n');
    return lineEnd + this.push(this.#fence ? `${this.#fence}\n\n` : '\n');
  }

  #endLine(): void {
    const line = this.#line;
    this.#line = '';
    if (this.#fence) {
      if (!line.trimStart().startsWith(this.#fence)) return;
      this.#inDoubt ||= line !== this.#fence;
      this.#fence = undefined;
    } else if (!this.#inDoubt) {
      this.#fence = OPENING.exec(line)?.[1];
      this.#inDoubt = !this.#fence && DOUBTFUL.test(line);
    }
  }
}
