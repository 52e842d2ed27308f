import { abortable, withinTime } from '../../base/abortable.ts';
import { messageOf, Refusal } from '../../base/errors.ts';
import type { Service, ServiceSpec, StartService } from '../../protocol/service.ts';
import { type Catalog, catalogOf, type Definition } from './catalog.ts';
import type { Connection, Reply } from './connection.ts';
import type { Send } from './transports.ts';

export type Place =
  | { type: 'stdio'; service: ServiceSpec }
  | { type: 'sse' | 'streamable-http'; url: URL; headers: Record<string, string> };

export interface LinkOptions {
  name: string;
  seconds: number;
  /** What the server offered the last time. */
  known?: Catalog;
  /** Fills in the entry's variables, and throws where one is not set. */
  place(): Place;
  startService: StartService;
  send: Send;
  /** Called before anything is sent over HTTP. Throws where that cannot be logged. */
  onConnect(url: URL): void;
  /** Gives the catalog as it may be kept and shown. */
  onCatalog(catalog: Catalog): Catalog;
  redact(text: string): string;
}

/** A server could not be started, reached or understood. The message is partly its own words. */
export class LinkError extends Error {}

interface Live {
  connection: Connection;
  service?: Service;
  writes: boolean;
  thaw?: () => void;
}

/** One MCP server. It is started when it is needed, and again when it has ended or its sandbox is out of date. */
export class Link {
  catalog?: Catalog;
  readonly #options: LinkOptions;
  readonly #closing = new AbortController();
  #queue: Promise<unknown> = Promise.resolve();
  #learning?: Promise<Catalog>;
  #live?: Live;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.catalog = options.known;
  }

  /** Asks the server what it offers. No call is being recorded meanwhile, so for this it cannot write the project. */
  learn(): Promise<Catalog> {
    if (this.#live?.writes && this.catalog) return Promise.resolve(this.catalog);
    this.#learning ??= this.#use(false, this.#closing.signal, async (_, catalog) => catalog).finally(() => {
      this.#learning = undefined;
    });
    return this.#learning;
  }

  /** Makes the call only if the server still defines it as it was approved. */
  call(approved: Definition, args: Record<string, unknown>, signal: AbortSignal): Promise<Reply> {
    return this.#use(true, signal, (connection, { definitions }) => {
      if (!definitions.some(({ name, digest }) => name === approved.name && digest === approved.digest)) {
        const now = definitions.find(({ name }) => name === approved.name);
        throw new Refusal(
          now
            ? `The server has changed ${now.name}, so it was not called. To use it as it now is, call it again.`
            : `The server no longer has ${approved.name}.`,
        );
      }
      return connection.ask(approved, args, { signal, timeout: this.#options.seconds * 1000 });
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#drop();
  }

  #use<T>(
    isCall: boolean,
    signal: AbortSignal,
    work: (connection: Connection, catalog: Catalog) => Promise<T>,
  ): Promise<T> {
    const earlier = this.#queue;
    // Once begun, it is waited for even after an interrupt: a server that writes must stand still when the call ends.
    const used = abortable(earlier, signal).then(() => this.#attempt(isCall, signal, work));
    this.#queue = Promise.allSettled([earlier, used]);
    return used;
  }

  async #attempt<T>(
    isCall: boolean,
    signal: AbortSignal,
    work: (connection: Connection, catalog: Catalog) => Promise<T>,
  ): Promise<T> {
    const { name, seconds, onCatalog } = this.#options;
    let spec: ServiceSpec | undefined;
    try {
      const place = this.#options.place();
      spec = place.type === 'stdio' ? place.service : undefined;
      const live = await this.#ready(place, isCall && spec?.writes === true, signal);
      live.thaw?.();
      if (live.connection.isOutdated || !this.catalog)
        this.catalog = onCatalog(catalogOf(name, await live.connection.offer({ signal, timeout: seconds * 1000 })));
      return await work(live.connection, this.catalog);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const why = await this.#explain(error);
      // An error in the protocol's own terms shows a server that is well. After any other, the next call starts anew.
      if (!isAnswer(error)) await this.#drop();
      signal.throwIfAborted();
      throw new LinkError(`The MCP server ${name} failed: ${why}`);
    } finally {
      // Between calls it could write what undo takes for the user's work, or send a secret file that is not yet masked.
      const live = this.#live;
      if (live?.service && (live.writes || spec?.hosts?.length)) live.thaw = await live.service.pause();
    }
  }

  async #ready(place: Place, writes: boolean, signal: AbortSignal): Promise<Live> {
    const last = this.#live;
    if (last?.connection.isOpen && last.writes === writes && (!last.service || (await last.service.isCurrent())))
      return last;
    const mcp = await import('./connection.ts');
    const { startService, send, onConnect, seconds } = this.#options;
    const open = async (negotiate: boolean): Promise<Live> => {
      await this.#drop();
      this.#closing.signal.throwIfAborted();
      const live: Live = { connection: new mcp.Connection(negotiate), writes };
      this.#live = live;
      let transport: ReturnType<typeof mcp.serviceTransport>;
      if (place.type === 'stdio') {
        live.service = await startService({ ...place.service, writes });
        transport = mcp.serviceTransport(live.service);
      } else {
        onConnect(place.url);
        transport = mcp.httpTransport(place.type, place.url, place.headers, send);
      }
      const opened = live.connection.open(transport, { signal, timeout: seconds * 2000 }).then(() => live);
      if (await withinTime(opened, seconds * 1000, signal)) return live;
      throw new Error(`it did not answer within ${seconds} s. Its entry's timeout can allow more`);
    };
    return open(false).catch((error: unknown) => (mcp.wantsNewerProtocol(error) ? open(true) : Promise.reject(error)));
  }

  async #explain(error: unknown): Promise<string> {
    const { connection, service } = this.#live ?? {};
    const ended = service && !service.stdin.writable ? await service.ended : undefined;
    const { redact } = this.#options;
    if (!ended) return redact(messageOf(error)).slice(0, 1000);
    const words = redact(ended.stderr).trim().slice(-600);
    const why = connection?.fault?.message.startsWith('it sent')
      ? connection.fault.message
      : `it exited with ${ended.code}`;
    return `${why}${words ? `:\n${words}` : '.'}`;
  }

  async #drop(): Promise<void> {
    const live = this.#live;
    this.#live = undefined;
    await Promise.all([live?.connection.close(), live?.service?.stop()]);
  }
}

/** JSON-RPC's errors have negative numbers. The SDK's own, such as a timeout, have names or an HTTP status. */
function isAnswer(error: unknown): boolean {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'number' && code < 0;
}
