import { createHmac, timingSafeEqual, X509Certificate } from 'node:crypto';
import { hostname } from 'node:os';
import type { AuditLog } from '../../audit/audit-log.ts';
import { digest } from '../../base/digest.ts';
import { messageOf } from '../../base/errors.ts';
import { AuditTrail } from '../../gate/audit-trail.ts';
import { advertise } from '../../links/discovery/mdns.ts';
import { GROUP, links } from '../../links/discovery/multicast.ts';
import { keyFingerprint, plainName } from '../../links/nodes/identity.ts';
import type { Answer, RequestName } from '../../links/nodes/messages.ts';
import { type Delta, ModelError, type ModelRequest } from '../../models/wire.ts';
import { isOwnAddress } from '../../sandbox/network/addresses.ts';
import type { Environment } from '../environment.ts';
import { ownProposals } from './proposals.ts';
import { SharedModel } from './shared-model.ts';
import { answerQuestion } from './shared-project.ts';

/** What a node's token opens. `project` opens the model too, and neither opens the web app. */
export type Share = 'model' | 'project';

export interface NodeOptions {
  share: Share;
  /** `--model` */
  model?: string;
}

/** Where the server listens, and its secrets. */
export interface Listening {
  host: string;
  port: number;
  lanToken: string;
  key: string;
  cert: string;
}

/** Who is asking. */
export interface Asker {
  address: string;
  signal: AbortSignal;
}

const MAX_WAITING = 8;

const ownName = (): string => plainName(hostname().split('.')[0] ?? '');

/** What the owner is asked to agree to. */
export function describeShare({ project }: Environment, share: Share): string {
  const questions = share === 'project' ? `, and holders of its project token ask what is in ${project.root}` : '';
  return `Announce this machine by mDNS as the node ${ownName()}. Holders of its model token can use the model on this device${questions}`;
}

/** This machine, as a node for others. */
export class OwnNode {
  readonly name = ownName();
  readonly fingerprint: string;
  readonly tokens: ReadonlyMap<Share, string>;
  readonly #environment: Environment;
  readonly #options: NodeOptions;
  readonly #listening: Listening;
  readonly #trail: AuditTrail;
  readonly #model: SharedModel;
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #withdraw?: () => Promise<void>;

  constructor(environment: Environment, options: NodeOptions, listening: Listening, log: AuditLog) {
    const { config, project, redactor } = environment;
    // Whatever the owner's own conversations may use, another machine's prompt goes no further than this one.
    const security = { ...config.security, device_only: true };
    this.#environment = { ...environment, config: { ...config, security, fallback_providers: [] } };
    this.#options = options;
    this.#listening = listening;
    this.#trail = new AuditTrail(log, redactor, project.root, null);
    this.#trail.beginTask('Serve other machines as a node');
    this.#model = new SharedModel(this.#environment, options.model, this.#trail);
    this.fingerprint = keyFingerprint(new X509Certificate(listening.cert));

    // Tokens last over a restart, end when server.lan_token changes, and tell nothing of it or of each other.
    const tokenFor = (...scope: string[]): string =>
      `bbnode_${createHmac('sha256', listening.key)
        .update(JSON.stringify([listening.lanToken, ...scope]))
        .digest('base64url')}`;
    const tokens = new Map<Share, string>([['model', tokenFor('model')]]);
    if (options.share === 'project') tokens.set('project', tokenFor('project', project.root));
    for (const token of tokens.values()) redactor.add(token);
    this.tokens = tokens;
  }

  /** Gives the reason where mDNS cannot be used. The node can then still be given by its address. */
  async announce(): Promise<string | undefined> {
    const { host, port } = this.#listening;
    const served = links().filter(({ address }) => ['0.0.0.0', '::', address].includes(host));
    if (served.length === 0) return `No IPv4 network has ${host} as its address, so the node is not announced.`;
    this.#record('announced', `${this.name}, port ${port}, key ${this.fingerprint}`, `${GROUP} (mDNS)`);
    try {
      this.#withdraw = await advertise(served, { name: this.name, port, fingerprint: this.fingerprint });
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  shareOf(token: string): Share | undefined {
    const hashed = (text: string): Buffer => Buffer.from(digest(text));
    return [...this.tokens].find(([, own]) => timingSafeEqual(hashed(own), hashed(token)))?.[0];
  }

  hello(asker: Asker, share: Share): Answer<'hello'> {
    this.#admit(asker, 'hello');
    return { questions: share === 'project' };
  }

  proposals(asker: Asker): Answer<'proposals'> {
    this.#admit(asker, 'proposals');
    return { actions: ownProposals(this.#environment.home) };
  }

  describe(asker: Asker): Promise<Answer<'describe'>> {
    this.#admit(asker, 'describe');
    const describe = (): Promise<Answer<'describe'>> => this.#model.describe(asker.signal);
    return this.#model.isOpen ? describe() : this.#inTurn(asker, describe);
  }

  chat(asker: Asker, request: ModelRequest, onDelta: (delta: Delta) => void): Promise<Answer<'chat'>> {
    return this.#inTurn(asker, () => {
      this.#admit(asker, 'chat');
      return this.#model.chat(request, onDelta, asker.signal);
    });
  }

  question(asker: Asker, question: string): Promise<Answer<'question'>> {
    return this.#inTurn(asker, async () => {
      this.#admit(asker, 'question', question);
      return { answer: await answerQuestion(this.#environment, this.#options.model, question, asker.signal) };
    });
  }

  /** Call it once the askers' connections are closed, which ends their work. */
  async close(): Promise<void> {
    await Promise.all([this.#withdraw?.(), this.#queue]);
    this.#model.close();
  }

  #inTurn<T>({ signal }: Asker, work: () => Promise<T>): Promise<T> {
    if (this.#waiting >= MAX_WAITING) throw new ModelError('Too many requests are waiting.', { kind: 'transient' });
    this.#waiting++;
    const result = this.#queue
      .then(() => signal.throwIfAborted())
      .then(work)
      .finally(() => this.#waiting--);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** The answer will leave this machine, so the row comes first. */
  #admit({ address }: Asker, what: RequestName, words = ''): void {
    const from = address.replace(/^::ffff:/, '');
    this.#record('admitted', `${what} from ${from}\n${words}`.trim(), isOwnAddress(address) ? null : from);
  }

  #record(result: string, detail: string, destination: string | null): void {
    const row = { kind: 'action', name: 'serve-node', risk_level: 2, approval: 'user' } as const;
    this.#trail.record({ ...row, result, detail, destination });
  }
}
