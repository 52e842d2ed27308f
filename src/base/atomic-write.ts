import { closeSync, fchmodSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A name for a temporary file beside `path`, so that a rename onto `path` stays within one file system. */
export function temporaryBeside(path: string): string {
  return join(dirname(path), `.bugbuster-${process.pid}-${Math.random().toString(36).slice(2, 10)}.tmp`);
}

/** Replaces a file whole or not at all: a full disk or a kill leaves the old contents in place. */
export function writeAtomically(path: string, data: string | Uint8Array, mode?: number): void {
  const temporary = temporaryBeside(path);
  const fd = openSync(temporary, 'wx', mode);
  try {
    // The umask applies to `open`, and would drop bits that the replaced file had.
    if (mode !== undefined) fchmodSync(fd, mode);
    writeFileSync(fd, data);
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  } finally {
    closeSync(fd);
  }
}
