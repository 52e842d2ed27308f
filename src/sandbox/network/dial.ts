import { once } from 'node:events';
import { type ClientRequest, type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { formatAddress } from '../../protocol/hosts.ts';
import type { Route } from './filter.ts';

/** Connects to the addresses that were checked. A second look-up could give others. */
function connectDirectly({ target, addresses }: Route): Socket {
  const lookup: LookupFunction = (_name, _options, answer) => {
    const all = addresses.map((address) => ({ address, family: isIP(address) }));
    process.nextTick(answer, null, all);
  };
  return connect({ host: 'checked', port: target.port, lookup, autoSelectFamily: true, allowHalfOpen: true });
}

async function askUpstream(
  upstream: URL,
  { headers, ...options }: { method?: string; path: string; headers: IncomingHttpHeaders; signal: AbortSignal },
): Promise<ClientRequest> {
  const send = upstream.protocol === 'https:' ? (await import('node:https')).request : request;
  const login = Buffer.from(decodeURIComponent(`${upstream.username}:${upstream.password}`)).toString('base64');
  const authorization = upstream.username ? { 'proxy-authorization': `Basic ${login}` } : {};
  // Node would otherwise check the proxy's certificate against the Host header, which names the target.
  const servername = isIP(upstream.hostname) ? '' : upstream.hostname;
  const settings = { ...options, headers: { ...headers, ...authorization }, agent: false, servername };
  return send(`${upstream.protocol}//${upstream.host}`, settings);
}

/** A stream of bytes to the route's target. */
export async function openTunnel(route: Route, signal: AbortSignal): Promise<Socket> {
  signal.throwIfAborted();
  if (!route.upstream) {
    const socket = connectDirectly(route);
    await once(socket, 'connect', { signal }).catch((error: unknown) => {
      socket.destroy();
      throw error;
    });
    return socket;
  }
  const path = formatAddress(route.target);
  const asking = await askUpstream(route.upstream, { method: 'CONNECT', path, headers: { host: path }, signal });
  const [{ statusCode }, socket, head] = (await once(asking.end(), 'connect')) as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`the user's proxy answered ${statusCode}`);
  }
  socket.unshift(head);
  return socket;
}

/** Passes a plain HTTP request on. Its `Host` is the one that was allowed, whatever the command wrote there. */
export async function openRequest(
  route: Route,
  url: URL,
  { method, headers: given }: Pick<IncomingMessage, 'method' | 'headers'>,
  signal: AbortSignal,
): Promise<ClientRequest> {
  signal.throwIfAborted();
  const kept = Object.entries(given).filter(([name]) => !/^(?:proxy-|connection$|keep-alive$|upgrade$)/.test(name));
  const headers = { ...Object.fromEntries(kept), host: url.host };
  const path = url.pathname + url.search;
  if (route.upstream) return askUpstream(route.upstream, { method, path: url.origin + path, headers, signal });
  return request({ method, path, headers, signal, createConnection: () => connectDirectly(route) });
}
