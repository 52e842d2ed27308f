import { chmodSync, lstatSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../base/errors.ts';
import { childOf, forFs, type RawPath, toRaw } from '../base/raw-path.ts';

const KEPT_MS = 14 * 24 * 3600 * 1000;

export function markUsed(scratch: string): void {
  attempt(() => utimesSync(scratch, new Date(), new Date()));
}

/** Removes the scratch folders of other conversations that have long not been used. */
export function tidyScratch(own: string): void {
  markUsed(own);
  for (const name of attempt(() => readdirSync(dirname(own))) ?? []) {
    const folder = join(dirname(own), name);
    // What cannot be removed now costs only space, and is tried again next time.
    attempt(() => Date.now() - lstatSync(folder).mtimeMs > KEPT_MS && removeScratch(folder));
  }
}

export function removeScratch(folder: string): void {
  // Go, for one, leaves folders that their owner may not write to.
  const folders: RawPath[] = lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() ? [toRaw(folder)] : [];
  for (const next of folders) {
    chmodSync(forFs(next), 0o700);
    for (const entry of readdirSync(forFs(next), { withFileTypes: true, encoding: 'latin1' })) {
      if (entry.isDirectory()) folders.push(childOf(next, entry.name));
    }
  }
  rmSync(folder, { recursive: true, force: true });
}
