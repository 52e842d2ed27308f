import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from './errors.ts';

/** The bytes in a file or below a folder. Links are not followed, and what cannot be read counts for nothing. */
export function bytesUnder(path: string): number {
  const stats = attempt(() => lstatSync(path));
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return (attempt(() => readdirSync(path)) ?? []).reduce((sum, name) => sum + bytesUnder(join(path, name)), 0);
}
