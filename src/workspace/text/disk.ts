import { constants as bufferLimits } from 'node:buffer';
import { createHash } from 'node:crypto';
import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  lchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmdirSync,
  type Stats,
} from 'node:fs';
import { dirname } from 'node:path';
import { writeAtomically } from '../../base/atomic-write.ts';
import { formatBytes } from '../../base/byte-size.ts';
import { explainStorageError, Failure, ifExists, isDiskFull, messageOf, Refusal } from '../../base/errors.ts';

export interface StoredFile {
  bytes: Buffer;
  stats: Stats;
}

/** The regular file at a real path, or `undefined` where there is nothing. `name` is for the refusals. */
export function loadFile(path: string, name: string, maxSize: number): StoredFile | undefined {
  try {
    // Asked first, because merely opening a device or a FIFO can block or have an effect.
    const stats = ifExists(() => lstatSync(path));
    if (!stats) return undefined;
    if (stats.isDirectory()) throw new Refusal(`${name} is a folder. Give the path of a file.`);
    if (!stats.isFile()) throw new Refusal(`${name} is a pipe, socket or device. File tools only take regular files.`);
    checkSize(name, stats.size, maxSize);
    const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      return { bytes: readFileSync(fd), stats };
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(`${name} cannot be read (${messageOf(error)}).`);
  }
}

export function checkSize(subject: string, size: number, maxSize: number): void {
  const limit = Math.min(maxSize, bufferLimits.MAX_STRING_LENGTH);
  if (size <= limit) return;
  throw new Refusal(
    `${subject} is ${formatBytes(size)}, over the ${formatBytes(limit)} limit of the file tools (tools.max_file_size). ` +
      'Use a command for it.',
  );
}

export function fingerprint(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('base64url').slice(0, 16);
}

/** A rename replaces a file whatever its mode, and root may write anything, so the mode is checked by hand. */
export function checkWritable(path: string, name: string, stats: Stats): void {
  if ((stats.mode & constants.S_IWUSR) !== 0 && succeeds(() => accessSync(path, constants.W_OK))) return;
  throw new Refusal(`${name} is read-only. Leave it, or ask the user to make it writable.`);
}

/** Writes a file whole or not at all, with the mode and owner of the one that it replaces. */
export function saveFile(path: string, name: string, bytes: Uint8Array, replaced: Stats | undefined): void {
  let firstCreated: string | undefined;
  try {
    if (!replaced) firstCreated = mkdirSync(dirname(path), { recursive: true });
    writeAtomically(path, bytes, replaced && replaced.mode & 0o777);
  } catch (error) {
    for (let folder = dirname(path); firstCreated && folder.startsWith(firstCreated); folder = dirname(folder)) {
      succeeds(() => rmdirSync(folder));
    }
    // No other call could do better on a full disk, so the work stops, with words for the user.
    if (isDiskFull(error)) throw new Failure(`${name} was left as it was. ${explainStorageError(error)}`);
    throw new Refusal(`${name} could not be written (${messageOf(error)}). Nothing was changed. Tell the user.`);
  }
  if (replaced) restoreOwner(path, replaced);
}

/** Only root can give a file away; others can still keep its group. */
function restoreOwner(path: string, { uid, gid, mode }: Stats): void {
  if (!succeeds(() => lchownSync(path, uid, gid))) succeeds(() => lchownSync(path, -1, gid));
  // A change of owner clears the set-id bits, and they are only safe under the owner that they were set for.
  else if (mode & 0o7000) succeeds(() => chmodSync(path, mode & 0o7777));
}

function succeeds(operation: () => void): boolean {
  try {
    operation();
    return true;
  } catch {
    return false;
  }
}
