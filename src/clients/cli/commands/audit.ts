import { AuditLog, type AuditRow } from '../../../audit/audit-log.ts';
import { openHome } from '../../../base/home.ts';
import { print } from '../output.ts';
import { inert } from '../terminal-text.ts';

const BATCH = 64 * 1024;

export function describeRow({ id, timestamp, kind, name, risk_level, result, detail, ...row }: AuditRow): string {
  const what = kind === 'model' ? `${name} ${row.model} (${row.inference_location})` : name;
  const sent = row.external_data_shared ? ` -> ${row.destination}` : '';
  const line = `${id} ${timestamp} ${kind} L${risk_level} ${what} ${result}${sent}: ${detail.slice(0, 200)}`;
  return inert(line).replaceAll('\n', ' ');
}

export function list({ json, external }: { json?: boolean; external?: boolean }): number {
  const log = new AuditLog(openHome(process.env));
  let text = '';
  let rows = 0;
  for (const row of log.rows({ external })) {
    text += `${json ? JSON.stringify(row) : describeRow(row)}\n`;
    rows++;
    if (text.length < BATCH) continue;
    print(text);
    text = '';
  }
  print(text);
  if (rows === 0 && !json) print(external ? 'Nothing has left this machine.\n' : 'The audit log is empty.\n');
  log.close();
  return 0;
}

export function verify(): number {
  const log = new AuditLog(openHome(process.env));
  const verdict = log.verify();
  log.close();
  print(
    verdict.intact
      ? `The audit log is intact: ${verdict.rows} rows.\n`
      : `The audit log is broken: row ${verdict.row} ${verdict.problem}.\n`,
  );
  return verdict.intact ? 0 : 1;
}
