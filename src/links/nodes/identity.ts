import type { X509Certificate } from 'node:crypto';
import { digest } from '../../base/digest.ts';

const MAX_NAME = 40;

/** Reads a key's fingerprint, with or without separators, and gives it as it is shown and stored. */
export function parseFingerprint(text: string): string | undefined {
  const hex = text.replace(/[-: ]/g, '').toLowerCase();
  return /^[\da-f]{64}$/.test(hex) ? hex.match(/.{8}/g)?.join('-') : undefined;
}

/** SHA-256 of the public key, which outlasts any one certificate. */
export function keyFingerprint({ publicKey }: X509Certificate): string {
  return parseFingerprint(digest(publicKey.export({ type: 'spki', format: 'der' }))) ?? '';
}

/** Makes any text a name that is safe to show, to type after a command, and to put in a tool's name. */
export function plainName(text: string): string {
  const words = text.toLowerCase().match(/[a-z\d_]+/g) ?? ['unnamed'];
  return words.join('-').slice(0, MAX_NAME).replace(/-$/, '');
}
