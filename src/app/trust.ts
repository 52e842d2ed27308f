import { join } from 'node:path';
import { AuditLog } from '../audit/audit-log.ts';
import { attempt } from '../base/errors.ts';
import { loadConfig, projectFilePaths, trustStore, type UntrustedFile } from '../config/load-config.ts';
import { readMcpFile } from '../config/mcp-servers.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import { Redactor } from '../secrets/redactor.ts';
import { type Options, placesOf } from './environment.ts';

/** The project's files that wait for trust, each with the settings that it waits for. */
export function untrustedFiles(options: Options): UntrustedFile[] {
  const files: UntrustedFile[] = [];
  // Nothing of the user's environment is to be read for a file that is not trusted yet.
  const env = new Proxy({}, { get: () => '-' });
  loadConfig({ ...placesOf(options), env, file: undefined }, (file) => files.push(file));
  const { home, root } = placesOf(options);
  // One that cannot be read starts nothing, and `mcp list` says what is wrong with it.
  const shared = attempt(() => readMcpFile(root));
  return shared && trustStore(home).get(shared.path) !== shared.digest ? [...files, shared] : files;
}

/** Accepts exactly the contents that the user was shown. */
export function trustFiles(options: Options, files: readonly UntrustedFile[]): void {
  setTrust(options, 'approved', files);
}

export function revokeTrust(options: Options): void {
  const places = placesOf(options);
  const shared = [join(places.root, '.mcp.json')].filter((path) => trustStore(places.home).get(path));
  const files = [...projectFilePaths(places), ...shared].map((path) => ({ path, digest: undefined }));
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
