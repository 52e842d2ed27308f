import { hash } from 'node:crypto';
import type { Stats } from 'node:fs';

/** File times are coarse. A file that changed this recently could change again and keep its times. */
const RACY_MS = 20;
const RACY_WHOLE_SECONDS_MS = 2000;

/** What changes whenever an entry does. A folder's own times change with its entries, which have their own stamps. */
export function stampOf(stats: Stats): string {
  return stats.isDirectory() ? String(stats.mode) : `${stats.size},${stats.mtimeMs},${stats.ctimeMs},${stats.ino}`;
}

/** Whether a file changed so lately that its stamp may miss its next change. */
export function isRacy({ ctimeMs }: Stats): boolean {
  return Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? RACY_WHOLE_SECONDS_MS : RACY_MS);
}

/** One value for a whole folder, so that an unchanged one costs a single look-up. `names` is a listing's. */
export function fingerprintOf(names: string, found: readonly (Stats | undefined)[]): string {
  const bytes = Buffer.alloc(found.length * 32 + names.length);
  const numbers = new Float64Array(bytes.buffer, bytes.byteOffset, found.length * 4);
  let at = 0;
  for (const stats of found) {
    if (stats?.isDirectory()) numbers[at] = -stats.mode;
    else if (stats) {
      numbers[at] = stats.size;
      numbers[at + 1] = stats.mtimeMs;
      numbers[at + 2] = stats.ctimeMs;
      numbers[at + 3] = stats.ino;
    }
    at += 4;
  }
  bytes.write(names, numbers.byteLength, 'latin1');
  return hash('sha1', bytes, 'base64');
}
