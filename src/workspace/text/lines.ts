/** The lines of a text, each with its line break, so that joining them gives the text back. */
export function splitLines(text: string): string[] {
  const lines: string[] = [];
  for (let start = 0; start < text.length; ) {
    const end = nextLineStart(text, start);
    lines.push(text.slice(start, end));
    start = end;
  }
  return lines;
}

/** Where the line after the one at `offset` starts; the end of the text where there is none. */
export function nextLineStart(text: string, offset: number): number {
  return text.indexOf('\n', offset) + 1 || text.length;
}

/** The offset `count` lines further on, or the end of the text. */
export function skipLines(text: string, offset: number, count: number): number {
  let position = offset;
  for (let line = 0; line < count && position < text.length; line++) position = nextLineStart(text, position);
  return position;
}

/** The number of the line that holds `offset`, counted from 1. */
export function lineNumberAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

export function countLines(text: string): number {
  return text === '' ? 0 : lineNumberAt(text, text.length - 1);
}

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

export function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** `index`, or the one before it where a cut there would split a surrogate pair. */
export function characterBoundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

/** At most `width` characters of a line, from a little before `focus`. Redact first: a cut can halve a secret. */
export function clipLine(line: string, width: number, focus = 0): string {
  if (line.length <= width) return line;
  const from = Math.max(0, Math.min(focus - Math.floor(width / 4), line.length - width));
  const start = characterBoundary(line, from);
  const end = characterBoundary(line, from + width);
  return `${start > 0 ? '…' : ''}${line.slice(start, end)}${end < line.length ? '…' : ''}`;
}
