import { setImmediate } from 'node:timers/promises';
import { type AuditFilter, AuditLog, type AuditRow, type Outflow, type Verdict } from '../audit/audit-log.ts';

export interface AuditPage {
  /** Newest first. */
  rows: AuditRow[];
  /** The `before` of the next page, where there is one. */
  next?: number;
}

/** Reads the audit log in a process that may be running a task meanwhile. */
export class AuditReader {
  readonly #log: AuditLog;
  #verdict?: Promise<Verdict>;

  constructor(home: string) {
    this.#log = new AuditLog(home);
  }

  page(filter: AuditFilter, limit: number): AuditPage {
    const rows = this.#log.latest(filter, limit + 1);
    return { rows: rows.slice(0, limit), next: rows.length > limit ? rows[limit - 1]?.id : undefined };
  }

  /** What ever left this machine. */
  outflows(): Outflow[] {
    return this.#log.outflows();
  }

  /** Checks the whole chain. Callers that overlap share one check. */
  verify(): Promise<Verdict> {
    this.#verdict ??= this.#verifyInSteps().finally(() => {
      this.#verdict = undefined;
    });
    return this.#verdict;
  }

  close(): void {
    this.#log.close();
  }

  async #verifyInSteps(): Promise<Verdict> {
    for (const steps = this.#log.verifying(); ; await setImmediate()) {
      const step = steps.next();
      if (step.done) return step.value;
    }
  }
}
