import type { Step } from '../../actions/action.ts';
import { UsageError } from '../../base/errors.ts';
import { PROVIDER_TYPES } from '../../config/schema.ts';
import { type ActionClient, ActionGate } from '../../gate/action-gate.ts';
import type { AuditTrail } from '../../gate/audit-trail.ts';
import { exchange } from '../../links/nodes/exchange.ts';
import { parseFingerprint, plainName } from '../../links/nodes/identity.ts';
import { allows, type TrustedNode, type TrustLevel, trustedNodes, trustStore } from '../../links/nodes/trust-store.ts';
import { rememberedChoice } from '../../models/choice.ts';
import { formatAddress, parseAddress } from '../../protocol/hosts.ts';
import type { Environment } from '../environment.ts';
import { listen } from './discovery.ts';

export interface TrustRequest {
  /** A name to look for by mDNS, or `host:port`. */
  target: string;
  /** The key that it must have. */
  fingerprint?: string;
  /** By default the level that it has, or else `trusted`. */
  level?: TrustLevel;
  /** What to call it here. */
  as?: string;
}

export interface TrustClient extends ActionClient {
  /** Asked once the user has agreed. An empty answer keeps the token that is stored, if one is. */
  token(name: string, isStored: boolean): Promise<string>;
}

type Place = Pick<TrustedNode, 'name' | 'address' | 'fingerprint'>;

function atAddress(target: string, fingerprint: string | undefined): Place {
  const address = parseAddress(target);
  if (!address?.port || address.host.startsWith('*'))
    throw new UsageError("Give a node's name, or its address as HOST:PORT. `bugbuster discover` lists both.");
  if (fingerprint) return { name: plainName(address.host), address: formatAddress(address), fingerprint };
  throw new UsageError(
    'Nothing is contacted before it is trusted, so an address takes the key that `bugbuster serve` prints there: ' +
      `bugbuster nodes trust ${formatAddress(address)} --fingerprint KEY`,
  );
}

async function byName(home: string, trail: AuditTrail, name: string, given: string | undefined): Promise<Place> {
  const trusted = trustedNodes(home).find((node) => node.name === name);
  const wanted = given ?? trusted?.fingerprint;
  const heard = (await listen(home, trail)).flatMap(({ fingerprint, ...one }): Place[] =>
    fingerprint ? [{ name: one.name, address: one.address, fingerprint }] : [],
  );
  const named = heard.filter((one) => one.name === name);
  const keys = [...new Set(named.map(({ fingerprint }) => fingerprint))];
  if (!wanted && keys.length > 1) {
    throw new UsageError(
      `Several machines call themselves ${name}. Choose one with --fingerprint and the key that it prints:\n  ${keys.join('\n  ')}`,
    );
  }
  const places = wanted ? heard.filter(({ fingerprint }) => fingerprint === wanted) : named;
  const place = places.find(({ address }) => address === trusted?.address) ?? places[0];
  if (place) return { ...place, name };
  if (keys.length > 0) {
    const next = trusted ? `If the node has a new key, first run: bugbuster nodes forget ${name}` : 'Check the key.';
    throw new UsageError(
      `What calls itself ${name} has another key, so it was not contacted.\n  expected ${wanted}\n  heard    ${keys[0]}\n${next}`,
    );
  }
  if (trusted && trusted.fingerprint === wanted) return trusted;
  throw new UsageError(
    `No node ${name} answered. Start \`bugbuster serve\` for the LAN on it. Where mDNS does not reach it, run: ` +
      'bugbuster nodes trust HOST:PORT --fingerprint KEY',
  );
}

/** `--provider NAME` must have one meaning. */
function assertFree({ home, config }: Environment, { name, fingerprint }: Place): void {
  if (plainName(name) !== name)
    throw new UsageError('--as takes up to 40 small letters, digits and underscores, with single dashes among them.');
  if ([...PROVIDER_TYPES, ...Object.keys(config.providers), rememberedChoice(home)?.name].includes(name))
    throw new UsageError(`${name} is the name of a provider. Call the node something else with: --as NAME`);
  if (trustedNodes(home).some((node) => node.name === name && node.fingerprint !== fingerprint)) {
    throw new UsageError(
      `${name} is a trusted node with another key. Run \`bugbuster nodes forget ${name}\` first, or add: --as NAME`,
    );
  }
}

function whatItMay({ name, level, project }: Omit<TrustedNode, 'token'>): string {
  return [
    `With --provider ${name}, send it prompts and the files that they read, and take its model's tool calls`,
    ...(project ? [`let the model ask it questions from ${project}, if its token opens a project`] : []),
    ...(level === 'administrative' ? ['let it propose actions here, each for you to approve'] : []),
  ].join('; ');
}

/** Finds a node, has the user agree to its key and level, and only then connects. */
export async function trustNode(
  environment: Environment,
  trail: AuditTrail,
  request: TrustRequest,
  client: TrustClient,
): Promise<Omit<TrustedNode, 'token'>> {
  const { home, env, redactor, project } = environment;
  const { target } = request;
  const given = request.fingerprint === undefined ? undefined : parseFingerprint(request.fingerprint);
  if (request.fingerprint !== undefined && !given)
    throw new UsageError(
      '--fingerprint takes the 64 hexadecimal digits that `bugbuster serve` prints as the node key.',
    );
  const place = target.includes(':') ? atAddress(target, given) : await byName(home, trail, plainName(target), given);

  const store = trustStore(home);
  const { fingerprint, address } = place;
  const before = store.get(fingerprint);
  const level = request.level ?? before?.level ?? 'trusted';
  // Only naming the level moves the questions to the project at hand.
  const asksFrom = request.level ? project.root : before?.project;
  const node = {
    fingerprint,
    name: request.as ?? before?.name ?? place.name,
    address,
    level,
    project: allows({ level }, 'workspace') ? asksFrom : undefined,
  };
  assertFree(environment, node);

  let token = '';
  const greet = async (): Promise<void> => {
    token = (await client.token(node.name, before !== undefined)).trim() || (before?.token ?? '');
    // The web app's token, pasted by mistake, is neither sent nor stored.
    if (!/^bbnode_[\w-]{43}$/.test(token))
      throw new UsageError(
        'That is no node token. Type or pipe in the one with bbnode_ that `bugbuster serve` prints.',
      );
    redactor.add(token);
    const { questions } = await exchange({ ...node, token }, 'hello', { signal: client.signal });
    if (questions) return;
    node.project = undefined;
    if (level !== 'workspace') return;
    throw new UsageError(
      `This token opens the model of ${node.name}, and no project. Run \`bugbuster serve --share project\` there, and give its project token.`,
    );
  };
  const steps: Step[] = [
    { description: `Connect to ${address}, and send the token only if its key is ${fingerprint}`, handler: greet },
    { description: whatItMay(node), handler: () => store.set(fingerprint, { ...node, token }) },
  ];
  const plan = { summary: `Trust the node ${node.name} at the level ${level}`, destination: address, steps };
  const check = (): string | undefined => (store.get(fingerprint) ? undefined : 'It was not stored. Try again.');
  await new ActionGate(trail, env).run({ name: 'trust-node', level: 2, plan: () => plan, check }, client);
  return node;
}
