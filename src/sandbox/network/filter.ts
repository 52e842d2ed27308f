import { lookup } from 'node:dns/promises';
import { type Address, formatAddress, isAllowed } from '../../protocol/hosts.ts';
import { isOwnAddress, isPublic, isThisMachine, literalAddresses } from './addresses.ts';

export type Target = Required<Address>;

/** One connection, for the audit log. */
export interface Connection {
  /** `host:port` */
  target: string;
  result: 'started' | 'refused';
  approval: 'configured' | 'user' | 'denied';
  /** The address that it was refused for, or the user's proxy that it goes through. */
  detail?: string;
  leavesMachine: boolean;
}

/** What the network's filter needs from the rest of the program. */
export interface NetworkOptions {
  /** `security.allowed_hosts` */
  allowedHosts: readonly string[];
  /** Throws where the row cannot be written. */
  log(connection: Connection): void;
  onOutsideContent(source: string): void;
  /** The user's own proxy for a URL, if there is one. */
  upstreamFor(url: URL): string | undefined;
  /** Whether a bugbuster web app listens on this port of this machine. */
  servesWebApp?(port: number): boolean;
  resolve?(name: string): Promise<string[]>;
}

/** The only places that a connection may go to: the addresses that were checked, or the user's own proxy. */
export interface Route {
  target: Target;
  addresses: string[];
  upstream?: URL;
}

export class Refused extends Error {}

const MAX_REFUSALS = 10;

async function resolveName(name: string): Promise<string[]> {
  return (await lookup(name, { all: true })).map(({ address }) => address);
}

/** Decides on each connection, and logs it before anything is sent, the look-up of its name included. */
export class Filter {
  /** What would have had to be allowed as well. */
  readonly refused = new Set<string>();
  readonly #options: NetworkOptions;
  readonly #rules: readonly string[];

  constructor(options: NetworkOptions, approved: readonly string[]) {
    this.#options = options;
    this.#rules = [...options.allowedHosts, ...approved];
  }

  async admit(target: Target, scheme: 'http' | 'https'): Promise<Route> {
    const { allowedHosts, log, upstreamFor, resolve = resolveName } = this.#options;
    const name = formatAddress(target);
    if (!isAllowed(name, this.#rules)) this.#refuse(name, name);
    const literal = literalAddresses(target.host);
    this.#guardWebApp(target, literal);
    const leavesMachine = !isThisMachine(target.host);
    const proxy = leavesMachine ? upstreamFor(new URL(`${scheme}://${name}`)) : undefined;
    const upstream = proxy === undefined ? undefined : new URL(proxy);
    const approval = isAllowed(name, allowedHosts) ? 'configured' : 'user';
    log({ target: name, result: 'started', approval, leavesMachine, detail: upstream && `through ${upstream.host}` });

    if (literal.length > 0) return { target, addresses: literal, upstream };
    // Behind a proxy, names often resolve only there.
    const found = await resolve(target.host).catch((error: unknown) => (upstream ? [] : Promise.reject(error)));
    this.#guardWebApp(target, found);
    const withPort = (address: string): string =>
      formatAddress({ host: address.includes(':') ? `[${address}]` : address, port: target.port });
    const addresses = found.filter((address) => isPublic(address) || isAllowed(withPort(address), this.#rules));
    const barred = found.find((address) => !addresses.includes(address));
    // The user's proxy picks among the addresses itself, so there all of them must pass.
    if (barred !== undefined && (upstream || addresses.length === 0))
      this.#refuse(name, withPort(barred), `leads to ${barred}, which is not a public address`);
    return { target, addresses, upstream };
  }

  /** The web app answers approvals, so no rule and no approval opens the way to it. */
  #guardWebApp(target: Target, addresses: readonly string[]): void {
    if (this.#options.servesWebApp?.(target.port) && addresses.some(isOwnAddress))
      this.#refuse(formatAddress(target), undefined, "is bugbuster's own web app, which no command may reach");
  }

  #refuse(target: string, missing: string | undefined, detail = 'is not an allowed host'): never {
    if (missing && this.refused.size < MAX_REFUSALS) this.refused.add(missing);
    this.#options.log({ target, result: 'refused', approval: 'denied', leavesMachine: false, detail });
    throw new Refused(`${target} ${detail}`);
  }
}
