import type { AddressInfo } from 'node:net';
import { Failure } from '../../base/errors.ts';
import { formatAddress, parseAddress } from '../../protocol/hosts.ts';
import type { Backend, Job } from '../backend.ts';
import { isThisMachine, literalAddresses } from './addresses.ts';
import type { NetworkOptions } from './filter.ts';
import { Gateway } from './gateway.ts';
import { listenHere } from './listeners.ts';

/** A gateway that commands in one sandbox can connect to. */
export interface Opening {
  gateway: Gateway;
  /** The job, told of the proxy. */
  equip(job: Job): Job;
}

export interface Wanted {
  /** Allowed beyond `security.allowed_hosts`. */
  approved: readonly string[];
  registries: readonly string[];
  /** Those of these that are loopback ports get the same port inside the sandbox, unless it is in use there. */
  forwarded: readonly string[];
}

const PROXY = { host: '127.0.0.1', port: 0 };
const OWN_LOOPBACK = 'localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8';

export async function openNetwork(backend: Backend, options: NetworkOptions, wanted: Wanted): Promise<Opening> {
  const forwards = [...new Set(wanted.forwarded)].flatMap((text) => {
    const { host = '', port } = parseAddress(text) ?? {};
    if (!port || !isThisMachine(host)) return [];
    return literalAddresses(host).map((address) => ({ host: address, port, target: formatAddress({ host, port }) }));
  });
  // The proxy's port is chosen last, so that it cannot take one of the others.
  const endpoints = [...forwards.map(({ host, port }) => ({ host, port })), PROXY];
  const listeners = await backend.listen?.(endpoints);
  const proxy = listeners ? listeners[forwards.length] : await listenHere(PROXY);
  const gateway = new Gateway(options, wanted.approved, wanted.registries);
  for (const [index, { target }] of forwards.entries()) {
    const listener = listeners?.[index];
    if (listener) gateway.forward(listener, target);
  }
  if (!proxy) {
    gateway.close();
    throw new Failure('The sandbox has no free loopback port for the proxy. Stop its background jobs.');
  }
  gateway.serveProxy(proxy);
  const { port } = proxy.address() as AddressInfo;
  const ports = [port, ...forwards.map((forward) => forward.port)];
  return {
    gateway,
    equip: (job) => ({
      ...job,
      ports: [...(job.ports ?? []), ...ports],
      env: { ...job.env, ...proxyVariables(job, port) },
    }),
  };
}

function proxyVariables({ argv }: Job, port: number): Record<string, string> {
  const url = `http://${PROXY.host}:${port}`;
  const variables = { http_proxy: url, https_proxy: url, no_proxy: OWN_LOOPBACK };
  const upper = Object.entries(variables).map(([name, value]) => [name.toUpperCase(), value]);
  // Java reads none of those. It announces its own variable at each start, so only its build tools are given it.
  const java = [
    ...['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=${PROXY.host} -D${scheme}.proxyPort=${port}`),
    '-Daether.connector.http.useSystemProperties=true',
  ];
  return {
    ...variables,
    ...Object.fromEntries(upper),
    NODE_USE_ENV_PROXY: '1',
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    ...(/\b(?:mvnw?|gradlew?)\b/.test(argv.join(' ')) && { JAVA_TOOL_OPTIONS: java.join(' ') }),
  };
}
