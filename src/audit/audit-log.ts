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

export interface AuditFilter {
  kind?: AuditEntry['kind'];
  /** This risk level, or a higher one. */
  level?: number;
  external?: boolean;
  workspace?: string;
  session?: string;
  /** Text in the name, detail, task, result, model or destination. */
  search?: string;
  /** Only rows with a lower id. */
  before?: number;
}

/** All that went to one host by one tool, action or provider. */
export interface Outflow extends Pick<AuditEntry, 'kind' | 'name'> {
  destination: string;
  rows: number;
  first: string;
  last: string;
}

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

const FILTERED = `SELECT * FROM audit_log WHERE id < ?1 AND risk_level >= ?2 AND external_data_shared >= ?3
  AND (?4 IS NULL OR kind = ?4) AND (?5 IS NULL OR workspace = ?5) AND (?6 IS NULL OR session = ?6)
  AND (?7 = '' OR instr(lower(concat_ws(' ', name, detail, task, result, model, destination)), lower(?7)))
  ORDER BY id DESC LIMIT ?8`;
const OUTFLOWS = `SELECT destination, kind, name, count(*) AS rows, min(timestamp) AS first, max(timestamp) AS last
  FROM audit_log WHERE external_data_shared GROUP BY destination, kind, name ORDER BY last DESC`;

const rowOf = (row: StoredRow): AuditRow => ({ ...row, external_data_shared: row.external_data_shared !== 0 });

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
    this.#db = new Database(join(home, 'audit.db'), [SCHEMA]);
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
    for (const row of this.#stored(filter.external ? 'AND external_data_shared' : '')) yield rowOf(row);
  }

  /** Newest first. */
  latest(filter: AuditFilter, limit: number): AuditRow[] {
    const { before = Number.MAX_SAFE_INTEGER, level = 0, external = false, search = '' } = filter;
    const exact = [filter.kind, filter.workspace, filter.session].map((value) => value ?? null);
    return this.#db.all<StoredRow>(FILTERED, before, level, Number(external), ...exact, search, limit).map(rowOf);
  }

  outflows(): Outflow[] {
    return this.#db.all<Outflow>(OUTFLOWS);
  }

  verify(): Verdict {
    for (const steps = this.verifying(); ; ) {
      const step = steps.next();
      if (step.done) return step.value;
    }
  }

  /** `verify`, with a pause after each page, for a process that has other work. */
  *verifying(): Generator<void, Verdict> {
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
      if (row.id % PAGE === 0) yield;
    }
    if (head && head.id > previous.id) return broken(previous.id + 1, `was cut from the end (up to row ${head.id})`);
    // A kill between the first commit and the first write of the head leaves one row without it.
    if (!this.#readHead() && previous.id > 1) return broken(previous.id, 'may not be the last: audit.head is missing');
    return { intact: true, rows: previous.id };
  }

  close(): void {
    // So that a copy of `audit.db` alone is the whole log.
    this.#db.checkpoint();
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
