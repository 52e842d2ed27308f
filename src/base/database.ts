import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import { attempt, Failure, messageOf } from './errors.ts';
import { newerFormat } from './json-store.ts';
import { DatabaseSync } from './sqlite.ts';

export type SqlValue = string | number | Uint8Array | null;

const BUSY_TIMEOUT_MS = 30_000;

/** A versioned SQLite file that several processes may use at once. SQLite cuts text at NUL: store such text as JSON. */
export class Database {
  readonly #db: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  /** `versions` has, for each version in turn, the statements that make it from the one before. */
  constructor(path: string, versions: readonly string[]) {
    try {
      this.#db = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
      // With a write-ahead log, NORMAL loses no commit when the process is killed, and never corrupts on power loss.
      this.#db.exec('PRAGMA synchronous = NORMAL');
      if (this.#version() < versions.length) this.#upgrade(versions);
    } catch (error) {
      throw new Failure(`Cannot open ${path}: ${messageOf(error)}. Check that the disk has room and is writable.`);
    }
    if (this.#version() > versions.length) throw newerFormat(path);
  }

  run(sql: string, ...values: SqlValue[]): number {
    return Number(this.#prepare(sql).run(...values).lastInsertRowid);
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    // `all` steps to the end, so that no statement is left holding a read transaction open.
    return this.all<Row>(sql, ...values)[0];
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#prepare(sql).all(...values) as Row[];
  }

  exec(sql: string): void {
    this.#db.exec(sql);
  }

  /** Runs `work` with the write lock held. Inside another transaction, it joins that one. */
  transaction<T>(work: () => T): T {
    if (this.#db.isTransaction) return work();
    this.run('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.run('COMMIT');
      return result;
    } catch (error) {
      if (this.#db.isTransaction) this.#db.exec('ROLLBACK');
      // A statement that failed reports the same error again at its next use.
      this.#statements.clear();
      throw error;
    }
  }

  /** Moves all rows into the main file, unless another process is busy with it. The driver's `close` does not. */
  checkpoint(): void {
    attempt(() => this.#db.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)'));
  }

  close(): void {
    this.#db.close();
  }

  #version(): number {
    return this.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
  }

  #upgrade(versions: readonly string[]): void {
    // Changing the journal mode does not wait for other processes, as other statements do.
    for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; ) {
      try {
        this.#db.exec('PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL');
        break;
      } catch (error) {
        if (!messageOf(error).includes('locked') || Date.now() > deadline) throw error;
      }
    }
    this.transaction(() => {
      for (let version = this.#version(); version < versions.length; version++) {
        this.#db.exec(`${versions[version]}; PRAGMA user_version = ${version + 1}`);
      }
    });
  }

  #prepare(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}
