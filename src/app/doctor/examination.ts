import type { AuditTrail } from '../../gate/audit-trail.ts';
import type { Environment } from '../environment.ts';

/** What a check that starts a program or opens a connection works with. */
export interface Examination extends Environment {
  trail: AuditTrail;
  signal: AbortSignal;
  /** `--model` */
  model?: string;
}
