import { AuditLog } from '../audit/audit-log.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import type { Redactor } from '../secrets/redactor.ts';

/** Opens the audit log for work that belongs to no conversation, and closes it when that has ended. */
export async function withTrail<T>(
  { home, project, redactor }: { home: string; project: { root: string }; redactor: Redactor },
  work: (trail: AuditTrail) => Promise<T> | T,
): Promise<T> {
  const log = new AuditLog(home);
  try {
    return await work(new AuditTrail(log, redactor, project.root, null));
  } finally {
    log.close();
  }
}
