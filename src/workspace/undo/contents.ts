import { hash } from 'node:crypto';
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { forFs, type RawPath } from '../../base/raw-path.ts';

/** Contents up to this size are rows, which spares the disk a block and an inode for each. Larger ones are files. */
export const SMALL_BYTES = 1024 * 1024;

const ID_LENGTH = 24;

/** Small contents, with the id that they are filed under. */
export interface Contents {
  id: string;
  bytes: Uint8Array;
}

export function contentsOf(bytes: Uint8Array): Contents {
  return { id: hash('sha256', bytes, 'base64url').slice(0, ID_LENGTH), bytes };
}

/** Reads a file into the start of `buffer`. `undefined` where it does not leave a byte of that to spare. */
export function readContents(path: RawPath, buffer: Uint8Array): Contents | undefined {
  const fd = openSync(forFs(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    let length = 0;
    for (let got = -1; got !== 0 && length < buffer.length; length += got) {
      got = readSync(fd, buffer, length, buffer.length - length, null);
    }
    return length < buffer.length ? contentsOf(buffer.subarray(0, length)) : undefined;
  } finally {
    closeSync(fd);
  }
}
