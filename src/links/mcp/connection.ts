import {
  Client,
  type ContentBlock,
  type RequestOptions,
  type Tool,
  type Transport,
  UnsupportedProtocolVersionError,
} from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import * as z from 'zod/mini';
import { version } from '../../../package.json';
import { formatBytes } from '../../base/byte-size.ts';
import type { Definition, Offer } from './catalog.ts';

export { httpTransport, serviceTransport } from './transports.ts';

export interface Reply {
  text: string;
  failed: boolean;
}

const MAX_TOOLS = 2000;
const MAX_PAGES = 100;
/** Looser than the SDK's own, which turns down a whole list for one bad tool. */
const toolPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.optional(z.nullable(z.string())) });

/** What is wrong with a call's arguments, if anything. */
export function argumentProblem({ parameters }: Definition, args: unknown): string | undefined {
  // The validator writes its own notes into the schema.
  return new CfWorkerJsonSchemaValidator().getValidator(structuredClone(parameters))(args).errorMessage;
}

export const wantsNewerProtocol = (error: unknown): boolean =>
  (error as { code?: unknown }).code === new UnsupportedProtocolVersionError({ supported: [], requested: '' }).code ||
  /unsupported protocol version/i.test(String(error));

/** One session with a server. The server is offered nothing: no sampling, no roots, and no way to ask the user. */
export class Connection {
  isOpen = true;
  /** The last fault of the transport, which tells more than the closed connection that follows. */
  fault?: Error;
  readonly #client: Client;
  #tools: unknown[] = [];
  #changes = 0;
  #listedAt?: number;

  /** Asking first which protocol a server speaks makes some exit, so that is only done with `negotiate`. */
  constructor(negotiate: boolean) {
    this.#client = new Client(
      { name: 'bugbuster', version },
      {
        jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
        versionNegotiation: { mode: negotiate ? 'auto' : 'legacy' },
      },
    );
    this.#client.onclose = () => {
      this.isOpen = false;
    };
    this.#client.onerror = (error) => {
      this.fault = error;
    };
    this.#client.setNotificationHandler('notifications/tools/list_changed', () => {
      this.#changes++;
    });
  }

  /** The server has said that its tools have changed, or has not yet been asked for them. */
  get isOutdated(): boolean {
    return this.#listedAt !== this.#changes;
  }

  open(transport: Transport, options: RequestOptions): Promise<void> {
    return this.#client.connect(transport, options);
  }

  close(): Promise<void> {
    this.isOpen = false;
    return this.#client.close().catch(() => {});
  }

  async offer(options: RequestOptions): Promise<Offer> {
    const has = this.#client.getServerCapabilities() ?? {};
    // A change that is announced from here on may have missed this listing.
    const changes = this.#changes;
    const tools: unknown[] = [];
    let cursor: string | undefined;
    for (let pages = 1; has.tools; pages++) {
      const page = await this.#client.request(
        { method: 'tools/list', params: cursor ? { cursor } : {} },
        toolPage,
        options,
      );
      if (tools.length + page.tools.length > MAX_TOOLS || pages > MAX_PAGES)
        throw new Error(`it lists more than ${MAX_TOOLS} tools, or ${MAX_PAGES} pages of them`);
      tools.push(...page.tools);
      cursor = page.nextCursor ?? undefined;
      if (!cursor) break;
    }
    this.#tools = tools;
    this.#listedAt = changes;
    return { tools, resources: has.resources !== undefined, prompts: has.prompts !== undefined };
  }

  async ask({ method, original }: Definition, args: Record<string, unknown>, options: RequestOptions): Promise<Reply> {
    const client = this.#client;
    const lines = (texts: string[]): Reply => ({ text: texts.join('\n'), failed: false });
    switch (method) {
      case 'tools/call': {
        const tool = this.#tools.find((one) => (one as Tool | null)?.name === original) as Tool;
        const toolDefinition = { ...tool, outputSchema: undefined };
        const result = await client.callTool({ name: original, arguments: args }, { ...options, toolDefinition });
        const text = result.content.map(textOf).join('\n') || (JSON.stringify(result.structuredContent) ?? '');
        return { text, failed: result.isError === true };
      }
      case 'resources/list': {
        const { resources } = await client.listResources({}, options);
        // Many servers that have resources know nothing of templates.
        const templates = await client.listResourceTemplates({}, options).catch(() => undefined);
        const all = [
          ...resources,
          ...(templates?.resourceTemplates ?? []).map((one) => ({ ...one, uri: one.uriTemplate })),
        ];
        return lines(all.map(({ uri, name, description }) => `${uri}: ${description ?? name}`));
      }
      case 'resources/read': {
        const { contents } = await client.readResource({ uri: String(args.uri) }, options);
        return lines(contents.map((resource) => textOf({ type: 'resource', resource })));
      }
      case 'prompts/list':
        return lines(
          (await client.listPrompts({}, options)).prompts.map(({ name, description = '', arguments: wanted = [] }) => {
            return `${name}(${wanted.map((one) => one.name + (one.required ? '' : '?')).join(', ')}): ${description}`;
          }),
        );
      case 'prompts/get': {
        const given = Object.entries(args.arguments ?? {}).map(([name, value]) => [name, String(value)]);
        const prompt = await client.getPrompt(
          { name: String(args.name), arguments: Object.fromEntries(given) },
          options,
        );
        return lines(prompt.messages.map(({ role, content }) => `${role}: ${textOf(content)}`));
      }
    }
  }
}

function textOf(block: ContentBlock): string {
  const leftOut = (type: string, base64: string): string =>
    `[${type}, ${formatBytes(Buffer.byteLength(base64, 'base64'))}, not shown]`;
  switch (block.type) {
    case 'text':
      return block.text;
    case 'image':
    case 'audio':
      return leftOut(block.mimeType, block.data);
    case 'resource_link':
      return `[Resource ${block.uri}: ${block.description ?? block.name}]`;
    case 'resource':
      return 'text' in block.resource
        ? block.resource.text
        : leftOut(block.resource.mimeType ?? 'binary', block.resource.blob);
  }
}
