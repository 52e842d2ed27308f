import { createPublicKey, X509Certificate } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { JsonStore } from '../base/json-store.ts';

export interface Certificate {
  key: string;
  cert: string;
}

const DAY_MS = 86_400_000;
/** Apple's systems refuse a server certificate that lasts much longer. */
const VALID_DAYS = 800;
const RENEW_DAYS = 30;
const ALT_NAME = { dns: 2, ip: 7 } as const;

export const fingerprintOf = ({ cert }: Certificate): string => new X509Certificate(cert).fingerprint256;

/** A self-signed certificate for `host`. It is kept, so that a browser need only be shown it once. */
export async function certificateFor(home: string, host: string): Promise<Certificate> {
  mkdirSync(join(home, 'web'), { recursive: true, mode: 0o700 });
  const store = new JsonStore<Certificate>(join(home, 'web', 'certificates.json'));
  const kept = store.get(host);
  if (kept && Date.parse(new X509Certificate(kept.cert).validTo) > Date.now() + RENEW_DAYS * DAY_MS) return kept;
  const { generate } = await import('selfsigned');
  const altNames = [isIP(host) ? { type: ALT_NAME.ip, ip: host } : { type: ALT_NAME.dns, value: host }];
  // Other machines trust this one by its key, which must outlast a renewal and a change of address.
  const privateKey = store.entries()[0]?.[1].key;
  const publicKey = privateKey && createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString();
  const { private: key, cert } = await generate([{ name: 'commonName', value: 'bugbuster' }], {
    keyType: 'ec',
    keyPair: privateKey && publicKey ? { privateKey, publicKey } : undefined,
    algorithm: 'sha256',
    notAfterDate: new Date(Date.now() + VALID_DAYS * DAY_MS),
    extensions: [
      { name: 'basicConstraints', cA: false },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  store.set(host, { key, cert });
  return { key, cert };
}
