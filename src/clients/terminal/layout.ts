import { wordWrapLine } from '@earendil-works/pi-tui/dist/components/editor.js';
import { truncateToWidth, visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { inert } from '../cli/terminal-text.ts';
import type { Style, Theme } from './theme.ts';
import type { View } from './view.ts';

export const MARGIN = '  ';
/** Splitting a line into graphemes takes time by the square of its length, so a long one is wrapped in pieces. */
const PIECE = /.{1,1000}/gsu;
/** Characters that take one column each: ASCII, and the marks that the terminal itself draws with. */
const NARROW = /^[ -~·›…→✓✗●▸\u2500-\u257f]*$/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds colour codes
const COLOUR = /\x1b\[[\d;]*m/g;

export type Page = Pick<View, 'theme' | 'width'>;

/** Text from outside as harmless lines. */
export function linesOf(text: string): string[] {
  return inert(text).replace(/\n$/, '').replaceAll('\t', '    ').split('\n');
}

export function oneLine(text: string): string {
  return inert(text.slice(0, 1000)).replace(/\s+/g, ' ').trim();
}

/** Most rows need no splitting into graphemes, whose first use takes 20 ms. */
export function widthOf(row: string): number {
  const text = row.replace(COLOUR, '');
  return NARROW.test(text) ? text.length : visibleWidth(text);
}

/** Wraps one unstyled line. No character is dropped, not even a space. */
function wrap(line: string, width: number): string[] {
  if (line.length * (NARROW.test(line) ? 1 : 2) <= width) return [line];
  return (line.match(PIECE) ?? []).flatMap((piece) => wordWrapLine(piece, Math.max(width, 4)).map(({ text }) => text));
}

export function clip(row: string, width: number): string {
  return widthOf(row) <= width ? row : truncateToWidth(row, width, '…');
}

export interface Block {
  /** What the first row starts with, and each later one. */
  first?: string;
  rest?: string;
  style?: Style | ((line: string) => Style | undefined);
}

/** Any text as harmless rows. Each begins with a prefix, so that none can pass for a row of bugbuster's own. */
export function rowsOf(
  { theme, width }: Page,
  text: string,
  { rest = MARGIN, first = rest, style }: Block = {},
): string[] {
  const room = width - Math.max(widthOf(first), widthOf(rest));
  return linesOf(text)
    .flatMap((line) =>
      wrap(line, room).map((row) => theme.paint(typeof style === 'function' ? style(line) : style, row)),
    )
    .map((row, index) => (index === 0 ? first : rest) + row);
}

export function diffStyle(line: string): Style | undefined {
  if (/^(?:diff --git |(?:new|old|deleted) (?:file )?mode |--- (?:"?a\/|\/dev)|\+\+\+ (?:"?b\/|\/dev))/.test(line))
    return 'dim';
  if (line.startsWith('@@')) return 'dim';
  if (/^\.?\w/.test(line)) return 'bold';
  return line.startsWith('+') ? 'good' : line.startsWith('-') ? 'bad' : undefined;
}

/** The prefix of what a tool or a file said. */
export function barOf(theme: Theme): string {
  return MARGIN + theme.paint('dim', theme.marks.bar);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
