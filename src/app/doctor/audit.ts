import { AuditLog } from '../../audit/audit-log.ts';
import type { Finding } from '../../protocol/findings.ts';
import { finding, fine } from './finding.ts';

export function checkAuditChain(home: string): Finding {
  const log = new AuditLog(home);
  try {
    const verdict = log.verify();
    if (verdict.intact) return fine('audit log', `The chain is intact: ${verdict.rows} rows.`);
    return finding('audit log', 'broken', {
      seen: `The chain is broken: row ${verdict.row} ${verdict.problem}.`,
      inferred: 'Something other than bugbuster changed the log, or only part of it was restored from a backup.',
      advised: `Do not rely on it from that row on. To begin a new chain, move the audit.* files out of ${home}, and keep them.`,
    });
  } finally {
    log.close();
  }
}
