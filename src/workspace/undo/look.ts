import { attempt } from '../../base/errors.ts';
import { childOf, type RawPath } from '../../base/raw-path.ts';
import { type Listing, statAll } from '../folder-listing.ts';
import { readContents, SMALL_BYTES } from './contents.ts';
import { fingerprintOf, isRacy, stampOf } from './stamps.ts';

/** A folder to look at, with what the store knows of it. */
export interface Look extends Listing {
  fingerprint?: string;
  /** The store has nothing of it yet, and will want its contents. */
  isNew?: boolean;
}

/** A file that was read ahead. Its contents hold for as long as it has this stamp. */
export type ReadAhead = [name: string, stamp: string, id: string, start: number, length: number];

export interface Findings {
  /** The folders that may differ from the store. */
  folders: { folder: RawPath; files: ReadAhead[] }[];
  /** The contents of all of their `files`. */
  bytes: Uint8Array<ArrayBuffer>;
}

/**
 * The part of a scan that needs no store, and so can run on any thread. It reads new folders' files ahead, for as long
 * as they fit in `bytes`.
 */
export function lookAt(looks: readonly Look[], bytes = new Uint8Array(0)): Findings {
  let used = 0;

  const read = (listing: Listing): ReadAhead[] => {
    const { names, found } = statAll(listing);
    return names.flatMap((name, index): ReadAhead[] => {
      const stats = found[index];
      if (!stats?.isFile() || isRacy(stats) || stats.size > SMALL_BYTES || used + stats.size >= bytes.length) return [];
      const room = bytes.subarray(used, used + stats.size + 1);
      const contents = attempt(() => readContents(childOf(listing.folder, name), room));
      if (!contents) return [];
      used += contents.bytes.length;
      return [[name, stampOf(stats), contents.id, room.byteOffset, contents.bytes.length]];
    });
  };

  const folders = looks
    .filter((look) => !look.fingerprint || look.fingerprint !== fingerprintOf(look.names, statAll(look).found))
    .map((look) => ({ folder: look.folder, files: bytes.length > 0 && look.isNew ? read(look) : [] }));
  return { folders, bytes };
}
