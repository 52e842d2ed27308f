import { once } from 'node:events';
import { type ClientRequest, type IncomingMessage, request } from 'node:http';
import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { connect } from 'node:tls';
import { abortable } from '../../base/abortable.ts';
import { codeOf, Failure, messageOf, Refusal } from '../../base/errors.ts';
import { ACCEPTED_ENCODINGS, type Body, readBody } from '../../links/web/body.ts';
import type { Effect } from '../../protocol/effects.ts';
import { formatAddress, parseAddress } from '../../protocol/hosts.ts';
import { openRequest, openTunnel } from '../../sandbox/network/dial.ts';
import { Filter, Refused, type Route, type Target } from '../../sandbox/network/filter.ts';
import { REDACTION_MARK, type Redactor } from '../../secrets/redactor.ts';
import type { ToolResult } from '../tool.ts';
import type { WebContext } from './web-tools.ts';

export type WebAnswer = { status: number } & ({ location: string } | Body);

const REDIRECTS = [301, 302, 303, 307, 308];

export function assertNoSecret(text: string, redactor: Redactor): void {
  const spellings = [text, percentDecode(text), percentDecode(text.replaceAll('+', ' '))];
  if (spellings.some((spelling) => redactor.redact(spelling).includes(REDACTION_MARK)))
    throw new Refusal('That holds a secret, which may not leave this machine. Leave it out.');
}

export function targetOf(url: URL): Target {
  const address = /^https?:$/.test(url.protocol) && !url.hostname.includes('*') && parseAddress(url.hostname);
  if (!address) throw new Refusal('Give a whole URL that starts with http:// or https://.');
  return { host: address.host, port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)) };
}

/** Even to an allowed host, a request is more than a read: `deny` and planning refuse it. */
export function requestEffects(tool: string, url: URL): Effect[] {
  return [
    { kind: 'declared', level: 1, why: 'sends a request to the web' },
    { kind: 'network', hosts: [formatAddress(targetOf(url))], program: tool, installs: false },
  ];
}

/** One request, to the addresses that the filter has checked and logged. It follows no redirect. */
export async function get(
  { network }: WebContext,
  url: URL,
  approved: readonly string[],
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<WebAnswer> {
  const target = targetOf(url);
  const filter = new Filter(network, approved);
  const route = await filter.admit(target, url.protocol === 'https:' ? 'https' : 'http').catch((error: unknown) => {
    if (!(error instanceof Refused)) throw error;
    throw new Refusal(`${error.message}. Only ${[...filter.refused]} in security.allowed_hosts allows it.`);
  });
  const all = { 'user-agent': 'bugbuster', 'accept-encoding': ACCEPTED_ENCODINGS, ...headers };
  const outgoing = await open(route, url, all, signal);
  try {
    // An error after the headers shows in the body.
    const [response] = (await once(outgoing.on('error', () => {}).end(), 'response')) as [IncomingMessage];
    network.onOutsideContent(formatAddress(target));
    const status = response.statusCode ?? 0;
    const { location } = response.headers;
    return location && REDIRECTS.includes(status) ? { status, location } : { status, ...(await readBody(response)) };
  } finally {
    outgoing.destroy();
  }
}

async function open(
  route: Route,
  url: URL,
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<ClientRequest> {
  if (url.protocol === 'http:') return openRequest(route, url, { method: 'GET', headers }, signal);
  const socket = await openTunnel(route, signal);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  // The handshake comes first, so that a bad certificate fails with its own words.
  const secured = connect({ socket, host, servername: isIP(host) ? undefined : host });
  await once(secured, 'secureConnect', { signal }).catch((error: unknown) => {
    secured.destroy();
    throw error;
  });
  return request({
    path: url.pathname + url.search,
    headers: { ...headers, host: url.host },
    signal,
    createConnection: () => secured,
  });
}

/** Holds `work` to `web.timeout`. Whatever a server does wrong is the call's failure, and not the program's. */
export async function timed(
  { config }: WebContext,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<ToolResult>,
): Promise<ToolResult> {
  const own = new AbortController();
  const stop = (): void => own.abort();
  const timer = setTimeout(stop, config.web.timeout * 1000);
  signal.addEventListener('abort', stop);
  try {
    // The look-up of a name takes no signal.
    return await abortable(work(own.signal), own.signal);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Refusal || error instanceof Failure) throw error;
    if (own.signal.aborted) return { output: `No whole answer came within ${config.web.timeout} s.`, failed: true };
    return { output: `The request failed: ${messageOf(error) || codeOf(error)}`, failed: true };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', stop);
  }
}
