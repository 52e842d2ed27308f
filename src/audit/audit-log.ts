import { closeSync, constants, openSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Database, type SqlValue } from '../base/database.ts';
import { digest } from '../base/digest.ts';

export interface AuditEntry {
  workspace: string;
  session: string | null;
  task: string | null;
  kind: 'model' | 'tool' | 'permission' | 'action';
  /** The tool, action or provider. */
  name: string;
  detail: string;
  risk_level: number;
  approval: string;
  result: string;
  model: string | null;
  inference_location: string | null;
  external_data_shared: boolean;
  /** The host that data went to. */
  destination: string | null;
}

export interface AuditRow extends AuditEntry {
  id: number;
  timestamp: string;
  prev_hash: string;
  hash: string;
}

export type Verdict = { intact: true; rows: number } | { intact: false; row: number; problem: string };

type StoredRow = Omit<AuditRow, 'external_data_shared'> & { external_data_shared: number };
type Link = Pick<AuditRow, 'id' | 'hash'>;

const HASHED = [
  'id',
  'timestamp',
  'workspace',
  'session',
  'task',
  'kind',
  'name',
  'detail',
  'risk_level',
  'approval',
  'result',
  'model',
  'inference_location',
  'external_data_shared',
  'destination',
  'prev_hash',
] as const;

const SCHEMA = `
CREATE TABLE audit_log (
  id INTEGER PRIMARY KEY, timestamp TEXT NOT NULL, workspace TEXT NOT NULL, session TEXT, task TEXT,
  kind TEXT NOT NULL, name TEXT NOT NULL, detail TEXT NOT NULL, risk_level INTEGER NOT NULL, approval TEXT NOT NULL,
  result TEXT NOT NULL, model TEXT, inference_location TEXT, external_data_shared INTEGER NOT NULL, destination TEXT,
  prev_hash TEXT NOT NULL, hash TEXT NOT NULL
);
CREATE TRIGGER audit_log_no_update BEFORE UPDATE ON audit_log BEGIN SELECT RAISE(ABORT, 'append-only'); END;
CREATE TRIGGER audit_log_no_delete BEFORE DELETE ON audit_log BEGIN SELECT RAISE(ABORT, 'append-only'); END`;

const INSERT = `INSERT INTO audit_log (${HASHED.join()}, hash) VALUES (${'?,'.repeat(HASHED.length)}?)`;
const START: Link = { id: 0, hash: '' };
const HEAD_SIZE = 84;
const PAGE = 1000;

/** SQLite cuts text at NUL and replaces lone surrogates, and either would change a row after it was hashed. */
function storable(value: SqlValue): SqlValue {
  return typeof value === 'string' ? value.replace(/[\0\p{Cs}]/gu, '\uFFFD') : value;
}

/**
 * The append-only, hash-chained log. A chain alone cannot show that its last rows were cut off, so the newest link
 * is also kept in a second file, the head.
 */
export class AuditLog {
  readonly #db: Database;
  readonly #head: number;

  constructor(home: string) {
    this.#db = new Database(join(home, 'audit.db'), SCHEMA);
    this.#head = openSync(join(home, 'audit.head'), constants.O_RDWR | constants.O_CREAT, 0o600);
  }

  append(entry: AuditEntry): void {
    const link = this.#db.transaction((): Link => {
      const last = this.#db.get<Link>('SELECT id, hash FROM audit_log ORDER BY id DESC LIMIT 1') ?? START;
      const head = this.#readHead() ?? START;
      // Going on from the head keeps a cut visible, as a gap, once new rows follow it.
      const previous = head.id >= last.id ? head : last;
      const row = {
        ...entry,
        id: previous.id + 1,
        timestamp: new Date().toISOString(),
        external_data_shared: Number(entry.external_data_shared),
        prev_hash: previous.hash,
      };
      const values = HASHED.map((column) => storable(row[column]));
      const hash = digest(JSON.stringify(values));
      this.#db.run(INSERT, ...values, hash);
      return { id: row.id, hash };
    });
    // After the commit, so that a kill leaves the head behind the log and never ahead of it.
    this.#db.transaction(() => {
      if (link.id <= (this.#readHead()?.id ?? 0)) return;
      writeSync(this.#head, `1 ${String(link.id).padStart(16, '0')} ${link.hash}\n`, 0);
    });
  }

  /** Oldest first, a page at a time. */
  *rows(filter: { external?: boolean } = {}): Generator<AuditRow> {
    for (const row of this.#stored(filter.external ? 'AND external_data_shared' : '')) {
      yield { ...row, external_data_shared: row.external_data_shared !== 0 };
    }
  }

  verify(): Verdict {
    const head = this.#readHead();
    const broken = (row: number, problem: string): Verdict => ({ intact: false, row, problem });
    let previous = START;
    for (const row of this.#stored('')) {
      if (row.id < 1) return broken(row.id, 'was added');
      if (row.id !== previous.id + 1) return broken(previous.id + 1, 'was removed');
      const changed = row.hash !== digest(JSON.stringify(HASHED.map((column) => row[column])));
      if (changed || (row.id === head?.id && row.hash !== head.hash)) return broken(row.id, 'was changed');
      if (row.prev_hash !== previous.hash) return broken(previous.id, 'was changed');
      previous = row;
    }
    if (head && head.id > previous.id) return broken(previous.id + 1, `was cut from the end (up to row ${head.id})`);
    // A kill between the first commit and the first write of the head leaves one row without it.
    if (!this.#readHead() && previous.id > 1) return broken(previous.id, 'may not be the last: audit.head is missing');
    return { intact: true, rows: previous.id };
  }

  close(): void {
    this.#db.close();
    closeSync(this.#head);
  }

  *#stored(condition: string): Generator<StoredRow> {
    for (let after = Number.MIN_SAFE_INTEGER; ; ) {
      const page = this.#db.all<StoredRow>(
        `SELECT * FROM audit_log WHERE id > ? ${condition} ORDER BY id LIMIT ${PAGE}`,
        after,
      );
      yield* page;
      const last = page[PAGE - 1];
      if (!last) return;
      after = last.id;
    }
  }

  #readHead(): Link | undefined {
    const buffer = Buffer.allocUnsafe(HEAD_SIZE);
    const length = readSync(this.#head, buffer, 0, HEAD_SIZE, 0);
    const [, id, hash] = /^1 (\d{16}) (\w{64})\n/.exec(buffer.toString('latin1', 0, length)) ?? [];
    return hash ? { id: Number(id), hash } : undefined;
  }
}
