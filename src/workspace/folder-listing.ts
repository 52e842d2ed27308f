import type { Stats } from 'node:fs';
import { childOf, lstatOrNothing, type RawPath } from '../base/raw-path.ts';

export interface Listing {
  folder: RawPath;
  /** What undo should cover in it, joined by slashes: one string is far cheaper to keep and to hand to a thread. */
  names: string;
}

export function statAll({ folder, names: joined }: Listing): { names: string[]; found: (Stats | undefined)[] } {
  const names = joined === '' ? [] : joined.split('/');
  return { names, found: names.map((name) => lstatOrNothing(childOf(folder, name))) };
}
