import { join } from 'node:path';
import { JsonStore } from '../../base/json-store.ts';

/** Each allows all that those before it do. A node that has none of them is `discovered`. */
export const TRUST_LEVELS = ['trusted', 'workspace', 'administrative'] as const;
export type TrustLevel = (typeof TRUST_LEVELS)[number];

export interface TrustedNode {
  /** Of its TLS public key. Trust belongs to this alone: the name is a label, and the address a hint. */
  fingerprint: string;
  name: string;
  /** `host:port` */
  address: string;
  level: TrustLevel;
  /** The one project here from which it may be asked questions. */
  project?: string;
  token: string;
}

/** By fingerprint. It is read at each use, so that a change holds at once in every process. */
export function trustStore(home: string): JsonStore<TrustedNode> {
  return new JsonStore(join(home, 'nodes.json'));
}

export function trustedNodes(home: string): TrustedNode[] {
  return trustStore(home)
    .entries()
    .map(([, node]) => node);
}

export function allows({ level }: Pick<TrustedNode, 'level'>, needed: TrustLevel): boolean {
  return TRUST_LEVELS.indexOf(level) >= TRUST_LEVELS.indexOf(needed);
}
