import { setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Server, Socket } from 'node:net';
import { finished, pipeline } from 'node:stream';
import { codeOf, messageOf } from '../../base/errors.ts';
import { formatAddress, isAllowed, parseAddress } from '../../protocol/hosts.ts';
import { isThisMachine } from './addresses.ts';
import { openRequest, openTunnel } from './dial.ts';
import { Filter, type NetworkOptions, Refused, type Target } from './filter.ts';

const MAX_CONNECTIONS = 512;

/** One way out of the sandbox, for one set of hosts: an HTTP proxy, and loopback ports that are passed on as they are. */
export class Gateway {
  readonly #options: NetworkOptions;
  readonly #filter: Filter;
  readonly #registries: readonly string[];
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #heardFrom = new Set<string>();
  readonly #closing = new AbortController();

  /** What comes from `registries` is packages, which do not count as outside content. */
  constructor(options: NetworkOptions, approved: readonly string[] = [], registries: readonly string[] = []) {
    this.#options = options;
    this.#filter = new Filter(options, approved);
    this.#registries = registries;
    setMaxListeners(0, this.#closing.signal);
  }

  serveProxy(listener: Server): void {
    const http = createServer({ requestTimeout: 0 }, (request, response) => void this.#pass(request, response));
    http.on('connect', (request: IncomingMessage, client: Socket, head: Buffer) => {
      client.unshift(head);
      this.#tunnel(client, request.url ?? '', 'HTTP/1.1 200 Connection established\r\n\r\n').catch((error: unknown) => {
        const { status, text } = answerFor(error);
        client.resume().end(`HTTP/1.1 ${status} Not connected\r\nConnection: close\r\n\r\n${text}`);
      });
    });
    this.#accept(listener, (client) => http.emit('connection', client));
  }

  forward(listener: Server, target: string): void {
    this.#accept(listener, (client) => this.#tunnel(client, target, '').catch(() => client.destroy()));
  }

  /** What was refused since the last call. */
  takeRefused(): string[] {
    const refused = [...this.#filter.refused];
    this.#filter.refused.clear();
    return refused;
  }

  /** Also ends the connections that are open, or still being made. */
  close(): void {
    this.#closing.abort();
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #accept(listener: Server, serve: (client: Socket) => unknown): void {
    this.#servers.push(listener);
    listener.maxConnections = MAX_CONNECTIONS;
    listener.on('error', () => {}).on('connection', (client) => serve(this.#track(client)));
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    if (this.#closing.signal.aborted) socket.destroy();
    // A client may finish sending and then wait for the answer.
    socket.allowHalfOpen = true;
    return socket.on('error', () => {}).once('close', () => this.#sockets.delete(socket));
  }

  async #tunnel(client: Socket, named: string, greeting: string): Promise<void> {
    const route = await this.#filter.admit(targetOf(named), 'https');
    const server = this.#track(await openTunnel(route, this.#closing.signal));
    client.write(greeting);
    server.once('data', () => this.#heard(route.target));
    client.pipe(server).pipe(client);
    finished(client, () => server.destroySoon());
    finished(server, () => client.destroySoon());
  }

  async #pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const fail = (error: unknown): void => {
      const { status, text } = answerFor(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, { connection: 'close' }).end(text);
    };
    try {
      const url = new URL(request.url ?? '');
      if (url.protocol !== 'http:') throw new Refused(`${url.protocol} needs a CONNECT tunnel`);
      const route = await this.#filter.admit(targetOf(`${url.hostname}:${url.port || 80}`), 'http');
      const outgoing = await openRequest(route, url, request, this.#closing.signal);
      outgoing.on('error', fail).on('response', (answer) => {
        this.#heard(route.target);
        try {
          pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {});
        } catch (error) {
          fail(error);
        }
      });
      response.once('close', () => outgoing.destroy());
      request.pipe(outgoing);
    } catch (error) {
      fail(error);
    }
  }

  #heard(target: Target): void {
    const source = formatAddress(target);
    if (this.#heardFrom.has(source) || isThisMachine(target.host) || isAllowed(source, this.#registries)) return;
    try {
      this.#options.onOutsideContent(source);
      this.#heardFrom.add(source);
    } catch {
      // Outside content must not get in unmarked.
      this.close();
    }
  }
}

function targetOf(text: string): Target {
  const { host, port } = parseAddress(text) ?? {};
  if (!host || !port || host.startsWith('*')) throw new Refused('that is not a host and a port');
  return { host, port };
}

function answerFor(error: unknown): { status: number; text: string } {
  return error instanceof Refused
    ? { status: 403, text: `Refused by bugbuster's sandbox: ${error.message}.\n` }
    : { status: 502, text: `bugbuster's proxy could not connect: ${codeOf(error) ?? messageOf(error)}\n` };
}
