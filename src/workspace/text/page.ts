import type { Redactor } from '../../secrets/redactor.ts';
import { characterBoundary, countLines, nextLineStart, skipLines } from './lines.ts';

const MAX_BYTES = 256 * 1024;
/** Kept free for the note that says how to get the rest. */
const NOTE_ROOM = 100;
/** A longer line is data or minified code, of which the start tells enough. */
const LONG_LINE = 8000;
const LONG_LINE_SHOWN = 500;

export interface PageRequest {
  /** Counted from 1. */
  firstLine: number;
  lineLimit: number;
  /** In UTF-16 code units. */
  outputLimit: number;
}

/** Whole lines of a text, redacted, that fit the limits; then how to get the rest. */
export function page(text: string, { firstLine, lineLimit, outputLimit }: PageRequest, redactor: Redactor): string {
  const start = skipLines(text, 0, firstLine - 1);
  if (start === text.length) return `[Nothing at offset=${firstLine}: the last line is ${countLines(text)}.]`;
  const room = Math.max(1, outputLimit - NOTE_ROOM);
  // The first pass only finds how much needs redacting. What is shown is cut from redacted text, so no secret is halved.
  const rough = takeLines(text, start, lineLimit, room);
  const { shown, lines } = takeLines(redactor.redactLines(text, start, rough.end), 0, rough.lines, room);
  if (lines === rough.lines && rough.end === text.length) return shown;
  const next = firstLine + lines;
  return `${shown}[Lines ${firstLine}-${next - 1} of ${countLines(text)}. For more, read with offset=${next}.]`;
}

function takeLines(
  text: string,
  start: number,
  lineLimit: number,
  room: number,
): { shown: string; lines: number; end: number } {
  let shown = '';
  let bytes = 0;
  let lines = 0;
  let end = start;
  for (; lines < lineLimit && end < text.length; lines++) {
    const lineEnd = nextLineStart(text, end);
    const whole = text.slice(end, lineEnd);
    const line = whole.length > Math.min(LONG_LINE, room) ? cutShort(whole, room) : whole;
    bytes += Buffer.byteLength(line);
    if (lines > 0 && (shown.length + line.length > room || bytes > MAX_BYTES - NOTE_ROOM)) break;
    shown += line;
    end = lineEnd;
  }
  return { shown, lines, end };
}

function cutShort(line: string, room: number): string {
  const kept = characterBoundary(line, Math.max(0, Math.min(LONG_LINE_SHOWN, room - NOTE_ROOM)));
  return `${line.slice(0, kept)}[… line cut, ${line.length - kept} more characters. Search shows other parts.]\n`;
}
