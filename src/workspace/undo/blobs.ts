import { createHash } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Database } from '../../base/database.ts';
import { Failure } from '../../base/errors.ts';
import { type Contents, SMALL_BYTES } from './contents.ts';

const UNUSED = `
  id NOT IN (SELECT blob FROM entries WHERE blob NOTNULL AND aside ISNULL)
  AND id NOT IN (SELECT before_blob FROM changes WHERE before_blob NOTNULL)
  AND id NOT IN (SELECT after_blob FROM changes WHERE after_blob NOTNULL)`;

/** File contents by their hash. Add and sweep only inside a transaction, whose lock also guards the large files. */
export class Blobs {
  /** Bytes added since the last sweep, by this process. */
  added = 0;
  readonly #db: Database;
  readonly #folder: string;

  constructor(db: Database, folder: string) {
    this.#db = db;
    this.#folder = folder;
  }

  add({ id, bytes }: Contents): string {
    if (bytes.length > SMALL_BYTES) return this.#addLarge((incoming) => writeFileSync(incoming, bytes));
    // The driver binds an empty buffer as NULL.
    this.#db.run("INSERT OR IGNORE INTO blobs VALUES (?, coalesce(?, x''))", id, bytes);
    this.added += bytes.length;
    return id;
  }

  /**
   * Keeps small contents that no change names, and gives their row. They cannot be read by their id: an index of
   * hashes takes a write at a random place for each, and would be most of the cost of a large project's first snapshot.
   */
  setAside({ bytes }: Contents): number {
    this.added += bytes.length;
    return this.#db.run("INSERT INTO aside VALUES (NULL, coalesce(?, x''))", bytes);
  }

  /** Drops a row that was set aside. With an `id`, its contents are filed under that first. */
  release(row: number, id: string | null): void {
    if (id) this.#db.run('INSERT OR IGNORE INTO blobs SELECT ?, data FROM aside WHERE id = ?', id, row);
    this.#db.run('DELETE FROM aside WHERE id = ?', row);
  }

  /** Copies first and hashes the copy, so that the id fits the contents even if the file is being written. */
  addLargeFile(path: string | Buffer, likely: string | null): string {
    if (likely && existsSync(this.#pathOf(likely)) && hashOfFile(path) === likely) return likely;
    return this.#addLarge((incoming) => copyFileSync(path, incoming, constants.COPYFILE_FICLONE));
  }

  size(id: string): number {
    return existsSync(this.#pathOf(id)) ? statSync(this.#pathOf(id)).size : this.read(id).length;
  }

  read(id: string): Buffer {
    if (existsSync(this.#pathOf(id))) return readFileSync(this.#pathOf(id));
    const row = this.#db.get<{ data: Uint8Array | null }>('SELECT data FROM blobs WHERE id = ?', id);
    if (!row) throw new Failure(`The undo store in ${this.#folder} has lost the contents ${id}.`);
    return Buffer.from(row.data ?? []);
  }

  /** Writes the contents to a new file. */
  copyTo(id: string, path: string | Buffer): void {
    if (!existsSync(this.#pathOf(id))) writeFileSync(path, this.read(id), { flag: 'wx', mode: 0o600 });
    else copyFileSync(this.#pathOf(id), path, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
  }

  largeBytes(): number {
    const sizeOf = (name: string): number => statSync(this.#pathOf(name), { throwIfNoEntry: false })?.size ?? 0;
    return readdirSync(this.#folder).reduce((sum, name) => sum + sizeOf(name), 0);
  }

  /** Drops the contents that nothing refers to, and what a killed process left half copied. */
  sweep(): void {
    this.#db.run(`DELETE FROM blobs WHERE ${UNUSED}`);
    const names = JSON.stringify(readdirSync(this.#folder));
    const unused = this.#db.all<{ id: string }>(
      `SELECT id FROM (SELECT value AS id FROM json_each(?)) WHERE ${UNUSED}`,
      names,
    );
    for (const { id } of unused) rmSync(this.#pathOf(id), { force: true });
    this.added = 0;
  }

  #pathOf(id: string): string {
    return join(this.#folder, id);
  }

  #addLarge(fill: (incoming: string) => void): string {
    const incoming = this.#pathOf('incoming');
    rmSync(incoming, { force: true });
    try {
      fill(incoming);
      chmodSync(incoming, 0o600);
      const id = hashOfFile(incoming);
      this.added += statSync(incoming).size;
      renameSync(incoming, this.#pathOf(id));
      return id;
    } finally {
      rmSync(incoming, { force: true });
    }
  }
}

function hashOfFile(path: string | Buffer): string {
  const hasher = createHash('sha256');
  const buffer = Buffer.allocUnsafe(SMALL_BYTES);
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    for (let length = readSync(fd, buffer); length > 0; length = readSync(fd, buffer)) {
      hasher.update(buffer.subarray(0, length));
    }
  } finally {
    closeSync(fd);
  }
  // Hex, because these are file names, and some file systems ignore letter case.
  return hasher.digest('hex').slice(0, 40);
}
