import { Markdown, type MarkdownTheme } from '@earendil-works/pi-tui/dist/components/markdown.js';
import { setCapabilities } from '@earendil-works/pi-tui/dist/terminal-image.js';
import { wrapTextWithAnsi } from '@earendil-works/pi-tui/dist/utils.js';
import { Highlighter } from './highlight.ts';
import { linesOf, MARGIN, type Page, rowsOf, widthOf } from './layout.ts';

/** A longer line is broken, which bounds the work of every frame. */
const MAX_LINE = 2000;
const MAX_TABLE_ROWS = 100;
const FENCE = /^\s*(`{3,}|~{3,})(?=[^`]*$)\s*([^\s`]*)/;
/** Each level of nesting wraps the one inside it again, at a cost that multiplies. */
const DEEPLY_NESTED = /^(?:\s*(?:>|[-*+]\s|\d+[.)]\s)){4}/;

/**
 * Renders Markdown as it arrives. A line is final once it has ended, so it can go to the terminal's scrollback, where
 * nothing can be redrawn. Only a table waits for its last row.
 */
export class MarkdownStream {
  readonly #page: Page;
  readonly #styles: MarkdownTheme;
  readonly #highlighter: Highlighter;
  #partial = '';
  #table: string[] = [];
  #code?: { fence: string; language: string };
  #preview?: { of: string; rows: string[] };

  constructor(page: Page) {
    const { theme } = page;
    this.#page = page;
    this.#highlighter = new Highlighter(theme);
    const dim = theme.painter('dim');
    const accent = theme.painter('accent');
    this.#styles = {
      ...{ linkUrl: dim, codeBlockBorder: dim, quoteBorder: dim, hr: dim, listBullet: dim },
      ...{ link: accent, code: accent, heading: String, codeBlock: String, quote: String },
      bold: theme.painter('bold'),
      italic: theme.painter('italic'),
      strikethrough: theme.painter('struck'),
      underline: theme.painter('underline'),
    };
    // A terminal's hyperlink would hide where it leads.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
  }

  /** Gives the rows that are now final. */
  push(text: string): string[] {
    const ended = (this.#partial + text).split('\n').flatMap((line, index, all) => {
      const pieces = brokenUp(line);
      if (index === all.length - 1) this.#partial = pieces.pop() ?? '';
      return pieces;
    });
    return ended.flatMap((line) => this.#line(harmless(line)));
  }

  /** Gives the remaining rows, and starts afresh. */
  end(): string[] {
    const rows = [...(this.#partial ? this.push('\n') : []), ...this.#endTable()];
    this.#code = undefined;
    return rows;
  }

  /** The rows that may yet change. */
  preview(): string[] {
    const of = `${this.#page.width} ${this.#table.length} ${this.#partial}`;
    if (this.#preview?.of !== of) {
      const line = harmless(this.#partial);
      const last = !line ? [] : this.#code ? rowsOf(this.#page, line, { rest: MARGIN + MARGIN }) : this.#prose(line);
      this.#preview = { of, rows: [...this.#table.map((row) => MARGIN + row), ...last] };
    }
    return this.#preview.rows;
  }

  #line(line: string): string[] {
    if (this.#page.theme.plain) return [MARGIN + line];
    const [, fence = '', language = ''] = FENCE.exec(line) ?? [];
    if (this.#code) {
      if (language || !fence.startsWith(this.#code.fence)) return this.#codeLine(line, this.#code.language);
      this.#code = undefined;
      return [];
    }
    if (/^\s*\|/.test(line)) return this.#table.push(line.trim()) < MAX_TABLE_ROWS ? [] : this.#endTable();
    this.#highlighter.endBlock();
    if (fence) this.#code = { fence, language: language.toLowerCase() };
    return [...this.#endTable(), ...(fence ? [] : this.#prose(line))];
  }

  #codeLine(line: string, language: string): string[] {
    const painted = this.#highlighter.line(line, language);
    const room = this.#page.width - 2 * MARGIN.length;
    return (widthOf(line) <= room ? [painted] : wrapTextWithAnsi(painted, room)).map((row) => MARGIN + MARGIN + row);
  }

  #prose(line: string): string[] {
    const text = line.trimStart();
    if (!text) return [''];
    const indent = MARGIN + ' '.repeat(Math.min(line.length - text.length, Math.floor(this.#page.width / 4)));
    const rows = DEEPLY_NESTED.test(text) ? [] : this.#rendered(text.replace(/^#{3,6} /, '## '), indent);
    // What Markdown would hide, such as a link's definition, is shown as it was written.
    return rows.some((row) => row.trim()) ? rows : rowsOf(this.#page, text, { rest: indent });
  }

  #endTable(): string[] {
    const lines = this.#table.splice(0);
    return lines.length > 0 ? this.#rendered(lines.join('\n'), MARGIN) : [];
  }

  #rendered(source: string, indent: string): string[] {
    // An image is shown as a link, with its address.
    const markdown = new Markdown(source.replace(/!(?=\[[^\]]*\]\()/g, ''), 0, 0, this.#styles);
    return markdown.render(this.#page.width - indent.length).map((row) => indent + row.trimEnd());
  }
}

function harmless(line: string): string {
  return linesOf(line.replace(/\r$/, '')).join('');
}

function brokenUp(line: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  while (line.length - start > MAX_LINE) {
    const piece = line.slice(start, start + MAX_LINE).replace(/[\ud800-\udbff]$/, '');
    const length = piece.lastIndexOf(' ') + 1 || piece.length;
    pieces.push(piece.slice(0, length));
    start += length;
  }
  return [...pieces, line.slice(start)];
}
