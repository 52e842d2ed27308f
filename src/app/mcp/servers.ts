import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { digest } from '../../base/digest.ts';
import { attempt, messageOf, Refusal, UsageError } from '../../base/errors.ts';
import { JsonStore } from '../../base/json-store.ts';
import { enabledMcpServers, type McpServer } from '../../config/mcp-servers.ts';
import type { Catalog } from '../../links/mcp/catalog.ts';
import { Link, type Place } from '../../links/mcp/link.ts';
import { isLoopback, send } from '../../models/http.ts';
import { defuse } from '../../protocol/template-tokens.ts';
import { type McpSource, mcpTool } from '../../tools/mcp.ts';
import { mcpFinder } from '../../tools/mcp-finder.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Parts } from '../assemble.ts';
import type { Environment } from '../environment.ts';
import { learnSecrets, placeOfServer } from './places.ts';

const DEFAULT_SECONDS = 60;
/** In characters, which are about three to a token: a tenth of the window, and never more than 8,000 tokens. */
const roomIn = (window: number): number => Math.min(window * 0.3, 24_000);
/** OpenAI takes 128 tools, and small models choose badly long before that. */
const MAX_IN_PROMPT = 40;

const digestOf = ({ name, entry }: McpServer): string => digest(JSON.stringify([name, { ...entry, enabled: null }]));
const catalogPath = (home: string, server: McpServer): string =>
  join(home, 'cache', 'mcp', `${digest(digestOf(server) + server.origin).slice(0, 32)}.json`);

/** What the server offered when it last ran. */
export function knownCatalog({ home }: Environment, server: McpServer): Catalog | undefined {
  return attempt(() => new JsonStore<Catalog>(catalogPath(home, server)).get('catalog'));
}

/** The enabled MCP servers of one conversation. */
export class McpServers {
  readonly #parts: Parts;
  readonly #sources: McpSource[];
  readonly #said = new Set<string>();
  #offered = false;
  #closed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#sources = enabledMcpServers(parts).map((server) => this.#sourceOf(server));
  }

  /**
   * Waits for no server. The definitions are those of its last run, for as many whole servers as fit; a server that
   * has never run is started in the background, and until the next turn is reached through the `mcp` tool.
   */
  tools(window: number): Tool[] {
    if (this.#sources.length === 0) return [];
    const tools: Tool[] = [];
    let room = roomIn(window);
    const isFirst = !this.#offered;
    this.#offered = true;
    for (const source of this.#sources) {
      const { name, link } = source;
      if (link.catalog) this.#nameDropped(name, link.catalog);
      else if (isFirst) link.learn().catch((error: unknown) => this.#warn(messageOf(error)));
      const own = link.catalog?.definitions.filter(({ method }) => method === 'tools/call') ?? [];
      const size = JSON.stringify(
        own.map(({ name, description, parameters }) => [name, description, parameters]),
      ).length;
      if (size > room || tools.length + own.length > MAX_IN_PROMPT) continue;
      room -= size;
      tools.push(...own.map((definition) => mcpTool(source, definition)));
    }
    return [mcpFinder(this.#sources), ...tools];
  }

  /** Starts a server, if it is enabled, to find out what it offers. */
  async learn(server: string): Promise<Catalog | undefined> {
    return this.#sources.find(({ name }) => name === server)?.link.learn();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#sources.map(({ link }) => link.close()));
  }

  #sourceOf(server: McpServer): McpSource {
    const parts = this.#parts;
    const { home, sandbox, trail, redactor, conversation } = parts;
    const { name, entry } = server;
    learnSecrets(entry, parts);
    const place = (): Place => {
      try {
        return placeOfServer(server, parts);
      } catch (error) {
        throw error instanceof UsageError ? new Refusal(error.message) : error;
      }
    };
    const destinationOf = (url: URL): string | undefined => (isLoopback(url) ? undefined : url.host);
    const link = new Link({
      name,
      seconds: entry.timeout ?? DEFAULT_SECONDS,
      known: knownCatalog(parts, server),
      place,
      startService: sandbox.startService,
      send,
      redact: (text) => redactor.redact(text),
      onConnect: (url) =>
        trail.record({
          kind: 'tool',
          name: 'mcp',
          detail: `connect to ${name} at ${url.origin}`,
          risk_level: 2,
          approval: 'configured',
          result: 'started',
          destination: destinationOf(url),
        }),
      onCatalog: (given) => {
        const catalog: Catalog = JSON.parse(defuse(JSON.stringify(redactor.redactAll(given))));
        const path = catalogPath(home, server);
        // Without the cache, the next run only has to ask again.
        attempt(() => {
          mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
          new JsonStore<Catalog>(path).set('catalog', catalog);
        });
        this.#nameDropped(name, catalog);
        return catalog;
      },
    });
    return {
      name,
      link,
      redactor,
      digest: digestOf(server),
      onContent: () => conversation.emit({ type: 'outside.content', source: `MCP server ${name}` }),
      reach() {
        const found = place();
        if (found.type !== 'stdio')
          return { effects: [], where: `at ${found.url.origin}`, destination: destinationOf(found.url) };
        const { argv, hosts = [], writes } = found.service;
        const powers = [
          ...(writes ? ['change the project'] : []),
          ...(hosts.length > 0 ? [`reach ${hosts.join(', ')}`] : []),
        ];
        const where = powers.length > 0 ? `which may ${powers.join(' and ')}` : 'which may read the project';
        // As for any command, undo records what it changes, and committed secrets are asked about. A connection that
        // it keeps open shows in the proxy's rows only once, so each call names the hosts too.
        const destination = hosts.filter((host) => !isLocal(host)).join(', ') || undefined;
        return { effects: [{ kind: 'command', text: argv.join(' '), service: true }], where, destination };
      },
    };
  }

  #nameDropped(server: string, { dropped }: Catalog): void {
    if (dropped.length > 0)
      this.#warn(`These tools of the MCP server ${server} are left out:\n${dropped.slice(0, 20).join('\n')}`);
  }

  #warn(text: string): void {
    if (this.#closed || !this.#offered || this.#said.has(text)) return;
    this.#said.add(text);
    // It may come between turns, where nobody could handle a conversation that cannot be saved.
    attempt(() => this.#parts.conversation.emit({ type: 'notice', level: 'warning', text }));
  }
}

function isLocal(host: string): boolean {
  return URL.canParse(`http://${host}`) && isLoopback(new URL(`http://${host}`));
}
