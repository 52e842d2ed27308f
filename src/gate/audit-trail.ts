import type { AuditEntry, AuditLog } from '../audit/audit-log.ts';
import { explainStorageError, Failure, messageOf } from '../base/errors.ts';
import type { ServiceSpec } from '../protocol/service.ts';
import type { Connection } from '../sandbox/network/filter.ts';
import type { Redactor } from '../secrets/redactor.ts';

export type Row = Pick<AuditEntry, 'kind' | 'name' | 'detail' | 'risk_level' | 'approval' | 'result'> &
  Partial<Pick<AuditEntry, 'model' | 'inference_location' | 'destination'>>;

const MAX_DETAIL = 128 * 1024;
const MAX_TASK = 200;

/** The audit log as one conversation writes to it. A row with a `destination` is data that left this machine. */
export class AuditTrail {
  /** Where data has gone since the last result, which clears it. */
  readonly sentTo = new Set<string>();
  readonly #log: AuditLog;
  readonly #redactor: Redactor;
  readonly #context: Pick<AuditEntry, 'workspace' | 'session' | 'task' | 'model' | 'inference_location'>;

  constructor(log: AuditLog, redactor: Redactor, workspace: string, session: string | null) {
    this.#log = log;
    this.#redactor = redactor;
    this.#context = { workspace, session, task: null, model: null, inference_location: null };
  }

  beginTask(task: string): void {
    this.#context.task = this.#redactor.redactSlice(task, 0, MAX_TASK);
  }

  /** A command's connection through the proxy, before it is made. */
  recordConnection({ target, result, approval, detail, leavesMachine }: Connection): void {
    const row = { kind: 'tool', name: 'network', risk_level: 2, approval, result } as const;
    this.record({
      ...row,
      detail: detail ? `${target} ${detail}` : target,
      destination: leavesMachine ? target : null,
    });
  }

  /** A long-lived program, before it is started. In a container nothing can say where it connects. */
  recordService({ name, argv, hosts = [], folders = [], writes }: ServiceSpec, uncontained: boolean): void {
    const grants = [...hosts, ...folders, ...(writes ? ['writing the project'] : [])];
    this.record({
      kind: 'tool',
      name: 'service',
      detail: `${name}: ${argv.join(' ')}${grants.length > 0 ? `\ngranted: ${grants.join(', ')}` : ''}`,
      risk_level: hosts.length > 0 || uncontained ? 2 : writes ? 1 : 0,
      approval: 'configured',
      result: 'started',
      destination: uncontained ? 'any host (open network)' : null,
    });
  }

  /** A program that a model provider needs, before it is started. */
  recordProgram(argv: readonly string[]): void {
    const row = { kind: 'action', name: 'provider-program', risk_level: 0, approval: 'auto' } as const;
    this.record({ ...row, detail: argv.join(' '), result: 'started' });
  }

  /** Throws where the row cannot be written, so that what cannot be logged does not run. */
  record({ destination = null, ...row }: Row): void {
    // Later rows name the model that asked for them.
    if (row.kind === 'model')
      Object.assign(this.#context, { model: row.model, inference_location: row.inference_location });
    try {
      this.#log.append({
        ...this.#context,
        ...row,
        name: this.#redactor.redactSlice(row.name, 0, MAX_TASK),
        detail: this.#redactor.redactSlice(row.detail, 0, MAX_DETAIL),
        destination: destination && this.#redactor.redact(destination),
        external_data_shared: destination !== null,
      });
    } catch (error) {
      const cause = explainStorageError(error) ?? `${messageOf(error)}.`;
      throw new Failure(`The audit log cannot be written, so nothing more will run. ${cause}`);
    }
    if (destination !== null) this.sentTo.add(destination);
  }
}
