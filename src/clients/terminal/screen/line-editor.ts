import type { TUI } from '@earendil-works/pi-tui';
import { Editor } from '@earendil-works/pi-tui/dist/components/editor.js';
import { MARGIN, widthOf } from '../layout.ts';
import type { Theme } from '../theme.ts';
import type { Frame } from './screen.ts';

const BORDER = '\0';
/** pi-tui draws its caret in reverse video. */
const CARET = '\x1b[7m';

/** pi-tui's editor with a prompt mark in place of its borders, and the terminal's real cursor for a caret. */
export class LineEditor extends Editor {
  readonly #theme: Theme;

  constructor(theme: Theme, requestRender: () => void) {
    // This is all that the editor asks of pi-tui's renderer.
    const host = {
      requestRender,
      terminal: {
        get rows() {
          return process.stdout.rows || 24;
        },
      },
    };
    const [accent, dim] = [theme.painter('accent'), theme.painter('dim')];
    const selectList = {
      selectedPrefix: accent,
      selectedText: accent,
      description: dim,
      scrollInfo: dim,
      noMatch: dim,
    };
    const borderColor = (text: string): string => BORDER + text.replaceAll('─', '').trim();
    super(host as TUI, { borderColor, selectList }, { autocompleteMaxVisible: 8 });
    this.#theme = theme;
  }

  /** `menu` has the completions on offer. */
  frame(width: number): Frame & { menu: string[] } {
    const { paint, marks } = this.#theme;
    const lines = this.render(width - MARGIN.length);
    const end = lines.findLastIndex((line) => line.startsWith(BORDER));
    const more = (border = ''): string[] =>
      border.includes('more') ? [MARGIN + paint('dim', border.slice(BORDER.length))] : [];
    const text = lines.slice(1, end).map((line, index) => (index === 0 ? paint('accent', marks.user) : MARGIN) + line);
    const rows = [...more(lines[0]), ...text, ...more(lines[end])];
    const row = Math.max(
      0,
      rows.findIndex((line) => line.includes(CARET)),
    );
    return {
      rows: rows.map((line) => line.replace(`${CARET} \x1b[0m`, ' ').replace(CARET, '').trimEnd()),
      caret: { row, column: widthOf(rows[row]?.split(CARET)[0] ?? '') },
      menu: lines.slice(end + 1).map((line) => line.trimEnd()),
    };
  }
}
