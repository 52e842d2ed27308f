import { AuditLog } from '../audit/audit-log.ts';
import { loadConfig, projectFilePaths, trustStore, type UntrustedFile } from '../config/load-config.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import { Redactor } from '../secrets/redactor.ts';
import { type Options, placesOf } from './environment.ts';

/** The project's files that wait for trust, each with the settings that it waits for. */
export function untrustedFiles(options: Options): UntrustedFile[] {
  const files: UntrustedFile[] = [];
  // Nothing of the user's environment is to be read for a file that is not trusted yet.
  const env = new Proxy({}, { get: () => '-' });
  loadConfig({ ...placesOf(options), env, file: undefined }, (file) => files.push(file));
  return files;
}

/** Accepts exactly the contents that the user was shown. */
export function trustFiles(options: Options, files: readonly UntrustedFile[]): void {
  setTrust(options, 'approved', files);
}

export function revokeTrust(options: Options): void {
  const files = projectFilePaths(placesOf(options)).map((path) => ({ path, digest: undefined }));
  setTrust(options, 'revoked', files);
}

function setTrust(
  options: Options,
  result: string,
  files: readonly { path: string; digest: string | undefined }[],
): void {
  const { home, root } = placesOf(options);
  const log = new AuditLog(home);
  const trail = new AuditTrail(log, new Redactor(), root, null);
  for (const { path, digest } of files) {
    trail.record({
      kind: 'permission',
      name: 'trust',
      detail: `${path} ${digest ?? ''}`,
      risk_level: 2,
      approval: 'user',
      result,
    });
    trustStore(home).set(path, digest);
  }
  log.close();
}
