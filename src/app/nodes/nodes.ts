import { AuditLog } from '../../audit/audit-log.ts';
import { UsageError } from '../../base/errors.ts';
import type { ActionClient } from '../../gate/action-gate.ts';
import { AuditTrail } from '../../gate/audit-trail.ts';
import { exchangeWhileTrusted, stillTrusted } from '../../links/nodes/exchange.ts';
import { plainName } from '../../links/nodes/identity.ts';
import { MAX_PROPOSALS } from '../../links/nodes/messages.ts';
import { type TrustedNode, trustedNodes, trustStore } from '../../links/nodes/trust-store.ts';
import type { Environment } from '../environment.ts';
import { discover, type Found, knownNodes, scanNetwork } from './discovery.ts';
import { proposableActions, setOwnProposals } from './proposals.ts';
import { type TrustClient, type TrustRequest, trustNode } from './trust-node.ts';

/** Other machines, and the user's trust in each. All that it sends or changes is in the audit log. */
export class Nodes {
  readonly #environment: Environment;
  #log?: AuditLog;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  list(): Found[] {
    return knownNodes(this.#environment.home);
  }

  discover(): Promise<Found[]> {
    return discover(this.#environment, this.#trail);
  }

  scan(scope: { range: string; ports?: string }, client: ActionClient): Promise<Found[]> {
    return scanNetwork(this.#environment, this.#trail, scope, client);
  }

  trust(request: TrustRequest, client: TrustClient): Promise<Omit<TrustedNode, 'token'>> {
    return trustNode(this.#environment, this.#trail, request, client);
  }

  forget(name: string): void {
    const { fingerprint } = this.#trusted(name);
    // The row comes second here: a log that cannot be written must not keep a node trusted.
    trustStore(this.#environment.home).set(fingerprint, undefined);
    this.#record('forget-node', 'ok', `${name}, key ${fingerprint}`);
  }

  /** Sets what this machine proposes to those that use it as a node. */
  propose(actions: string[]): void {
    const allowed = proposableActions();
    if (actions.length > MAX_PROPOSALS || actions.some((action) => !allowed.includes(action)))
      throw new UsageError(`A node proposes up to ${MAX_PROPOSALS} actions, by name, of: ${allowed.join(', ')}.`);
    this.#record('offer-actions', 'ok', actions.join(', ') || 'none');
    setOwnProposals(this.#environment.home, actions);
  }

  /** What a node proposes for this machine, as this machine's own catalog names it. `ignored` counts the rest. */
  async proposalsOf(name: string, signal: AbortSignal): Promise<{ actions: string[]; ignored: number }> {
    const { home } = this.#environment;
    const node = stillTrusted(home, this.#trusted(name), 'proposals');
    this.#record('node-proposals', 'started', name, `${name} (${node.address})`);
    const proposed = new Set((await exchangeWhileTrusted(home, node, 'proposals', { signal })).actions);
    const actions = proposableActions().filter((action) => proposed.has(action));
    const ignored = proposed.size - actions.length;
    this.#record('node-proposals', 'ok', `${name} proposes ${actions.join(', ') || 'nothing'}; ${ignored} ignored`);
    return { actions, ignored };
  }

  close(): void {
    this.#log?.close();
  }

  get #trail(): AuditTrail {
    const { home, redactor, project } = this.#environment;
    this.#log ??= new AuditLog(home);
    return new AuditTrail(this.#log, redactor, project.root, null);
  }

  #trusted(name: string): TrustedNode {
    const node = trustedNodes(this.#environment.home).find((one) => one.name === name);
    if (node) return node;
    throw new UsageError(`No node ${plainName(name)} is trusted. \`bugbuster nodes list\` shows those that are.`);
  }

  #record(name: string, result: string, detail: string, destination?: string): void {
    const risk_level = destination === undefined ? 0 : 2;
    this.#trail.record({ kind: 'action', name, risk_level, approval: 'user', result, detail, destination });
  }
}

export async function withNodes<T>(environment: Environment, work: (nodes: Nodes) => Promise<T> | T): Promise<T> {
  const nodes = new Nodes(environment);
  try {
    return await work(nodes);
  } finally {
    nodes.close();
  }
}
