import { join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { JsonStore } from '../../base/json-store.ts';
import { resolveVariables } from '../../config/variables.ts';
import { type ActionClient, ActionGate } from '../../gate/action-gate.ts';
import type { AuditTrail } from '../../gate/audit-trail.ts';
import { browse, type Heard, SERVICE_NAMES } from '../../links/discovery/mdns.ts';
import { GROUP, links } from '../../links/discovery/multicast.ts';
import { parseScope, scan } from '../../links/discovery/scan.ts';
import { type TrustLevel, trustedNodes } from '../../links/nodes/trust-store.ts';
import type { Environment } from '../environment.ts';

/** A node or a model server. All but `level` and `project` may be a stranger's claim. */
export interface Found {
  /** `node`, a provider's type, or `open port`. */
  kind: string;
  name: string;
  address: string;
  source: 'mdns' | 'configured' | 'scan';
  fingerprint?: string;
  level?: TrustLevel | 'discovered';
  project?: string;
  warning?: string;
}

/** Ollama, LM Studio, llama-server, vLLM and bugbuster. */
const USUAL_PORTS = '11434,1234,8080,8000,8765';
const KEY = 'nodes';

/** Apart from the trusted nodes, so that nothing which is heard can change those. */
const lastHeard = (home: string): JsonStore<Heard[]> => new JsonStore(join(home, 'nodes-heard.json'));

/** One mDNS query, on the record. */
export async function listen(home: string, trail: AuditTrail): Promise<Heard[]> {
  const joined = links();
  if (joined.length > 0) {
    const detail = `An mDNS query for ${SERVICE_NAMES.join(', ')}, from ${joined.map(({ address }) => address).join(', ')}`;
    const row = { kind: 'action', name: 'discover', risk_level: 2, approval: 'user', result: 'started' } as const;
    trail.record({ ...row, detail, destination: `${GROUP} (mDNS)` });
  }
  const heard = await browse(joined);
  const nodes = heard.filter(({ kind }) => kind === 'node');
  lastHeard(home).set(KEY, nodes);
  return heard;
}

/** The trusted nodes, then those that the last query heard. It sends nothing. */
export function knownNodes(home: string): Found[] {
  const trusted = trustedNodes(home);
  const heard = lastHeard(home).get(KEY) ?? [];
  const own = trusted.map(({ name, address, fingerprint, level, project }): Found => {
    const places = heard.filter((one) => one.fingerprint === fingerprint).map((one) => one.address);
    const moved = places.length > 0 && !places.includes(address);
    const warning = moved
      ? `Its key was heard at ${places[0]}. To follow it: bugbuster nodes trust ${name}`
      : undefined;
    const source = places.includes(address) ? 'mdns' : 'configured';
    return { kind: 'node', name, address, source, fingerprint, level, project, warning };
  });
  const strangers = heard.filter(({ fingerprint }) => !trusted.some((node) => node.fingerprint === fingerprint));
  return [
    ...own,
    ...strangers.map((one): Found => {
      const alike = trusted.find(({ name, address }) => name === one.name || address === one.address);
      const warning = alike && `It has the name or address of the trusted node ${alike.name}, but another key.`;
      return { ...one, source: 'mdns', level: 'discovered', warning };
    }),
  ];
}

function configuredServers({ config, env }: Environment): Found[] {
  return Object.entries(config.providers).flatMap(([name, { type = 'openai_compat', base_url = '' } = {}]): Found[] => {
    // Only the host is shown: the rest of a URL may hold a key.
    const url = attempt(() => new URL(resolveVariables(base_url, `providers.${name}`, env)));
    return url?.host ? [{ kind: type, name, address: url.host, source: 'configured' }] : [];
  });
}

/** Lists what mDNS and the settings know of, and connects to none of it. */
export async function discover(environment: Environment, trail: AuditTrail): Promise<Found[]> {
  const heard = await listen(environment.home, trail);
  const servers = heard.flatMap((one): Found[] => (one.kind === 'node' ? [] : [{ ...one, source: 'mdns' }]));
  return [...knownNodes(environment.home), ...servers, ...configuredServers(environment)];
}

/** Tries each port of each address in a range, once the client has agreed to just that. */
export async function scanNetwork(
  { env }: Environment,
  trail: AuditTrail,
  wanted: { range: string; ports?: string },
  client: ActionClient,
): Promise<Found[]> {
  const scope = parseScope(wanted.range, wanted.ports ?? USUAL_PORTS);
  const { range, hosts, ports } = scope;
  let open: string[] = [];
  const step = {
    description: `Open a TCP connection to ports ${ports.join(', ')} of ${hosts[0]} to ${hosts.at(-1)}, and close it unused`,
    async handler(): Promise<void> {
      open = await scan(scope, client.signal);
    },
  };
  const plan = { summary: `Scan ${range} for open ports`, destination: range, steps: [step] };
  await new ActionGate(trail, env).run({ name: 'scan', level: 2, plan: () => plan, check: () => undefined }, client);
  return open.map((address) => ({ kind: 'open port', name: '', address, source: 'scan' }));
}
