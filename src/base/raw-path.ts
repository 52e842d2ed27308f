import { lstatSync, type Stats } from 'node:fs';

/**
 * A path as its bytes, one to a character. File names need not be valid UTF-8, and a name that was decoded with
 * replacement characters could be neither masked nor restored. `node:path` works on these as on any string.
 */
export type RawPath = string & { readonly raw: unique symbol };

const NOT_ASCII = /[^\0-\x7f]/;

export function toRaw(path: string): RawPath {
  return (NOT_ASCII.test(path) ? Buffer.from(path).toString('latin1') : path) as RawPath;
}

export function fromRaw(path: RawPath): string {
  return forFs(path).toString();
}

/** What to pass to `node:fs`. */
export function forFs(path: RawPath): string | Buffer {
  return NOT_ASCII.test(path) ? Buffer.from(path, 'latin1') : path;
}

export function childOf(folder: RawPath, name: string): RawPath {
  return `${folder}/${name}` as RawPath;
}

export function parentOf(path: RawPath): RawPath {
  return path.slice(0, path.lastIndexOf('/')) as RawPath;
}

export function nameOf(path: RawPath): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

const NO_THROW = { throwIfNoEntry: false } as const;

/** `undefined` also where a parent is no longer a folder, or cannot be entered. */
export function lstatOrNothing(path: RawPath): Stats | undefined {
  try {
    return lstatSync(forFs(path), NO_THROW);
  } catch {
    return undefined;
  }
}
