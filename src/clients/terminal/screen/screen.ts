import { print } from '../../cli/output.ts';
import { widthOf } from '../layout.ts';

/** The live rows, and where among them the real cursor stands. */
export interface Frame {
  rows: string[];
  caret: { row: number; column: number };
  /**
   * The caret is only painted, and the real cursor waits unseen on the first row. A terminal wraps its rows anew before
   * it tells of a new size, and from there they can be erased however they have been wrapped.
   */
  parked?: boolean;
}

const BEGIN = '\x1b[?2026h\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const END = '\x1b[?2026l';
const PAINTED_CARET = '\x1b[7m ';
const CLEAR_ROW = '\x1b[2K';
const CLEAR_BELOW = '\x1b[J';
/** From the second column, since tmux takes a clearing from the top left corner for a page to keep. */
const ERASE = `\x1b[2G${CLEAR_BELOW}\r${CLEAR_ROW}`;
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const RESET = '\x1b[0m';

const toColumn = (column: number): string => `\x1b[${column + 1}G`;
const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');

/**
 * Writes each final row once, into the terminal's own scrollback, and redraws only the few live rows below. pi-tui's
 * own renderer is not used: on a resize it erases the user's scrollback, and on a wide line it writes to ~/.pi.
 */
export class Screen {
  #drawn: Frame = { rows: [], caret: { row: 0, column: 0 } };
  #drawnWidth = 0;

  draw(final: readonly string[], frame: Frame, width: number, height: number): void {
    // A live row that scrolled off the top could never be erased.
    const excess = Math.max(0, Math.min(frame.rows.length - (height - 1), frame.caret.row));
    const rows = frame.rows.slice(excess, excess + Math.max(1, height - 1));
    const caretRow = frame.caret.row - excess;
    if (frame.parked) rows[caretRow] += toColumn(frame.caret.column) + PAINTED_CARET;
    const caret = frame.parked ? { row: 0, column: 0 } : { ...frame.caret, row: caretRow };
    const before = final.length === 0 && width === this.#drawnWidth ? this.#drawn.rows : [];
    // Wrapping is off, so that a row which is too wide loses its end and still takes one row.
    const live = rows.map((row, index) => (row === before[index] ? '' : CLEAR_ROW + row + RESET)).join('\r\n');
    const below = rows.length < before.length ? `\r\n${CLEAR_BELOW}${up(1)}` : '';
    const erased = before.length > 0 ? '' : ERASE;
    const toCaret = up(rows.length - 1 - caret.row) + toColumn(caret.column) + (frame.parked ? '' : SHOW_CURSOR);
    const kept = final.map((row) => `${row}${row.includes('\x1b') ? RESET : ''}\r\n`).join('');
    print(
      `${BEGIN}\r${up(this.#rowsAboveCaret(width))}${erased}${kept}${WRAP_OFF}${live}${below}${WRAP_ON}${toCaret}${END}`,
    );
    this.#drawn = { rows, caret };
    this.#drawnWidth = width;
  }

  /** Takes the live rows away, and leaves the cursor where they began. */
  clear(final: readonly string[], width: number, height: number): void {
    this.draw(final, { rows: [''], caret: { row: 0, column: 0 } }, width, height);
    this.#drawn = { rows: [], caret: { row: 0, column: 0 } };
  }

  /** A terminal that has become narrower has wrapped the rows that no longer fit. */
  #rowsAboveCaret(width: number): number {
    const { rows, caret } = this.#drawn;
    if (width >= this.#drawnWidth) return caret.row;
    const height = (row: string): number => Math.ceil(Math.min(widthOf(row), this.#drawnWidth) / width) || 1;
    return rows.slice(0, caret.row).reduce((sum, row) => sum + height(row), Math.floor(caret.column / width));
  }
}
