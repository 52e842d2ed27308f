import http, { type Agent, type IncomingMessage } from 'node:http';
import { getProxyForUrl } from 'proxy-from-env';

export interface SendOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  signal: AbortSignal;
}

/** Whether a URL's host is this machine. `URL` has already normalised spellings such as `127.1` and `0x7f000001`. */
export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]{1,4}\])$/.test(hostname);
}

/** The proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY choose. What is meant for this machine never leaves it. */
export function proxyFor(url: URL): string | undefined {
  return isLoopback(url) ? undefined : getProxyForUrl(url.href) || undefined;
}

async function proxyAgentFor(url: URL): Promise<Agent | undefined> {
  const proxy = proxyFor(url);
  if (proxy === undefined) return undefined;
  if (url.protocol === 'https:') return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy);
  return new (await import('http-proxy-agent')).HttpProxyAgent(proxy);
}

/**
 * Makes one request, and resolves when the response's headers arrive. It sets no time limit and follows no redirect,
 * since only the caller knows where its data may go. Aborting rejects, or ends the body, with the signal's reason.
 * Direct connections are kept alive by Node's default agent, and do not hold the process open while idle.
 */
export async function send(url: URL, { method, headers, body, signal }: SendOptions): Promise<IncomingMessage> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : http;
  const agent = await proxyAgentFor(url);
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const outgoing = request(url, { method: method ?? (body === undefined ? 'GET' : 'POST'), headers, agent });
    const abort = (): void => {
      (response ?? outgoing).destroy(signal.reason);
      reject(signal.reason);
    };
    signal.addEventListener('abort', abort, { once: true });
    outgoing.on('close', () => signal.removeEventListener('abort', abort));
    outgoing.on('error', reject);
    outgoing.on('response', (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    outgoing.end(body);
  });
}
