import type { ProviderEntry } from '../../config/schema.ts';
import type { ModelFacts, ModelRequest } from '../wire.ts';
import type { ReplyBuilder } from './reply-builder.ts';
import type { Server } from './server.ts';

/** What a server tells of its model. An absent field is unknown. */
export interface ServerFacts extends Omit<ModelFacts, 'tools'> {
  takesTools?: boolean;
  parameters?: number;
  maxOutputTokens?: number;
}

export interface Exchange {
  request: ModelRequest;
  facts: ServerFacts;
  /** Fields that the server has turned down. */
  refused: ReadonlySet<string>;
  reply: ReplyBuilder;
  /** Sends the request, and gives the events of the answer. `path` is relative to the base URL. */
  events<T>(path: string, body: Buffer): AsyncIterable<T>;
  /** Asks the server about its model, where that was put off. */
  learn(): Promise<ServerFacts>;
}

/** One wire format: how a request is spelled and a reply is read. All that formats share is in `serverWire`. */
export interface Format {
  server: Server;
  /** Where given, these stand in for `describe` until a request needs more. */
  assumed?: ServerFacts;
  describe(signal: AbortSignal): Promise<ServerFacts>;
  /** Fills in `reply`, and sets its `finish` once the server has said that the reply is whole. */
  exchange(exchange: Exchange): Promise<void>;
  /** Learns from a rejection. Gives whether the request would now be spelled differently. */
  adapt?(said: string, request: ModelRequest): boolean;
}

export type FormatFactory = (url: URL, entry: ProviderEntry & { model: string }) => Format;

/** Reads a size as servers print it: `134.52M`, `7B`, `26B-A4B`. */
export function parameterCount(size: unknown): number | undefined {
  const [, number, unit] = /^([\d.]+)([MB])/.exec(String(size)) ?? [];
  return Number(number) * (unit === 'B' ? 1e9 : 1e6) || undefined;
}

export interface ServerContext {
  env: NodeJS.ProcessEnv;
  /** Folders from which no program is started. */
  untrusted: readonly string[];
  signal: AbortSignal;
  /** Called before a program is started. It throws to forbid that. */
  recordProgram(argv: readonly string[]): void;
  /** Where `detectLocalServers` looks, in place of the usual addresses. A server that is left out is not looked for. */
  addresses?: Partial<Record<'ollama' | 'lm_studio' | 'llama_server' | 'foundry_local', string>>;
}
