import { decodeText } from '../../base/decode-text.ts';
import { withLineFeeds } from './lines.ts';

/** How far into a file git looks for a NUL to call it binary. */
export const BINARY_PROBE_BYTES = 8000;

export interface TextFile {
  bytes: Buffer;
  /** The bytes as text, without a BOM. What cannot be decoded is U+FFFD. */
  decoded: string;
  /** What the model sees and edits: `decoded`, with LF for CRLF. */
  text: string;
}

/** `undefined` for a binary file. */
export function asText(bytes: Buffer): TextFile | undefined {
  if (decodeText(bytes.subarray(0, BINARY_PROBE_BYTES)).includes('\0')) return undefined;
  const decoded = decodeText(bytes);
  return { bytes, decoded, text: withLineFeeds(decoded) };
}
