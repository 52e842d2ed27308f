import { isUtf8 } from 'node:buffer';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { Refusal } from '../../base/errors.ts';
import { commonEnds, lineChanges } from './line-changes.ts';
import { characterBoundary, splitLines } from './lines.ts';
import type { TextFile } from './text-file.ts';

/** Puts `text` in place of `file.text.slice(start, end)`. */
export interface Replacement {
  start: number;
  end: number;
  text: string;
}

type Encoding = ReturnType<typeof getBOMEncoding>;

const BOM = '\uFEFF';
const UNDECODABLE = '\uFFFD';

/**
 * The file's bytes with the replacements made, which must be in order and apart. All other bytes stay as they are.
 * New text takes the file's encoding, and the ending of the line that it lands in.
 */
export function splice(file: TextFile, replacements: readonly Replacement[]): Buffer {
  const bom = getBOMEncoding(file.bytes);
  const isLossy = !isUtf16(bom) && !isUtf8(file.bytes);
  const hasMixedEndings = file.decoded !== file.text && /(?<!\r)\n/.test(file.decoded);
  // Elsewhere, text that a replacement merely repeats encodes to the same bytes again.
  const pieces = isLossy || hasMixedEndings ? replacements.flatMap((each) => narrow(file.text, each)) : replacements;
  const toDecoded = decodedOffsets(file);
  const toByte = byteOffsets(file, bom, isLossy);
  const endingAt = lineEndings(file.decoded);
  const parts: Buffer[] = [];
  let copied = 0;
  for (const piece of pieces) {
    if (isLossy && piece.text.includes(UNDECODABLE)) {
      throw new Refusal(
        `${UNDECODABLE} stands for bytes that are not UTF-8, and writing it would destroy them. Edit the text around it.`,
      );
    }
    const start = toDecoded(piece.start);
    const text = bom && start === 0 && piece.text.startsWith(BOM) ? piece.text.slice(1) : piece.text;
    parts.push(file.bytes.subarray(copied, toByte(start)), encode(text.replaceAll('\n', endingAt(start)), bom));
    copied = toByte(toDecoded(piece.end));
  }
  parts.push(file.bytes.subarray(copied));
  return Buffer.concat(parts);
}

function isUtf16(bom: Encoding): boolean {
  return bom === 'utf-16le' || bom === 'utf-16be';
}

function encode(text: string, bom: Encoding): Buffer {
  const bytes = Buffer.from(text, isUtf16(bom) ? 'utf16le' : 'utf8');
  return bom === 'utf-16be' ? bytes.swap16() : bytes;
}

/** Splits a replacement into the parts that really differ. */
function narrow(text: string, { start, end, text: replacement }: Replacement): Replacement[] {
  const before = splitLines(text.slice(start, end));
  const after = splitLines(replacement);
  const pieces: Replacement[] = [];
  let offset = start;
  let line = 0;
  for (const change of lineChanges(before, after)) {
    for (; line < change.oldStart; line++) offset += before[line]?.length ?? 0;
    const removed = before.slice(change.oldStart, change.oldEnd);
    const added = after.slice(change.newStart, change.newEnd);
    const pairs: [string, string][] =
      removed.length === added.length
        ? removed.map((old, index) => [old, added[index] ?? ''])
        : [[removed.join(''), added.join('')]];
    for (const [old, next] of pairs) {
      const [sharedHead, sharedTail] = commonEnds(old, next);
      const head = characterBoundary(old, sharedHead);
      const splitsPair = characterBoundary(old, old.length - sharedTail) < old.length - sharedTail;
      const tail = splitsPair ? sharedTail - 1 : sharedTail;
      pieces.push({
        start: offset + head,
        end: offset + old.length - tail,
        text: next.slice(head, next.length - tail),
      });
      offset += old.length;
    }
    line = change.oldEnd;
  }
  return pieces;
}

// Each of the cursors below is asked for rising offsets and goes on from the last, which keeps a splice linear.

/** From an offset in `text` to the same place in `decoded`. */
function decodedOffsets({ decoded }: TextFile): (offset: number) => number {
  let dropped = 0;
  let next = decoded.indexOf('\r\n');
  return (offset) => {
    for (; next >= 0 && next - dropped < offset; next = decoded.indexOf('\r\n', next + 2)) dropped++;
    return offset + dropped;
  };
}

/** From an offset in `decoded` to the same place in `bytes`. */
function byteOffsets({ bytes, decoded }: TextFile, bom: Encoding, isLossy: boolean): (offset: number) => number {
  let byte = bom ? encode(BOM, bom).length : 0;
  if (isUtf16(bom)) return (offset) => (offset === decoded.length ? bytes.length : byte + 2 * offset);
  let position = 0;
  let gap = isLossy ? decoded.indexOf(UNDECODABLE) : -1;
  return (offset) => {
    for (; gap >= 0 && gap < offset; gap = decoded.indexOf(UNDECODABLE, position)) {
      byte += Buffer.byteLength(decoded.slice(position, gap));
      byte += gapWidth(bytes, byte);
      position = gap + 1;
    }
    byte += Buffer.byteLength(decoded.slice(position, offset));
    position = offset;
    return byte;
  };
}

/** One U+FFFD stands for one to three bytes: a first one, and continuation bytes that leave a character unfinished. */
function gapWidth(bytes: Buffer, start: number): number {
  const continues = (index: number): boolean => ((bytes[index] ?? 0) & 0xc0) === 0x80;
  let width = 1;
  while (width < 3 && continues(start + width) && bytes.toString('utf8', start, start + width + 1) === UNDECODABLE) {
    width++;
  }
  return width;
}

/** The ending of the line at an offset in `decoded`. A last line that has none follows the one before it. */
function lineEndings(decoded: string): (offset: number) => string {
  const last = decoded.lastIndexOf('\n');
  let next = -1;
  return (offset) => {
    if (next < offset && next < last) next = offset > last ? last : decoded.indexOf('\n', offset);
    return decoded[next - 1] === '\r' ? '\r\n' : '\n';
  };
}
