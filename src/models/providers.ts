import { UsageError } from '../base/errors.ts';
import type { ProviderEntry, ProviderType } from '../config/schema.ts';
import type { Wire } from './wire.ts';
import { openAiCompatWire } from './wires/openai-compat.ts';

export type ServerType = Exclude<ProviderType, 'embedded'>;

export interface ServerContext {
  env: NodeJS.ProcessEnv;
  /** Folders from which no program is started. */
  untrusted: readonly string[];
  signal: AbortSignal;
  /** Where `detectLocalServers` looks, in place of the usual addresses. A server that is left out is not looked for. */
  addresses?: Partial<Record<'ollama' | 'lm_studio' | 'llama_server' | 'foundry_local', string>>;
}

export interface LocalServer {
  name: string;
  entry: ProviderEntry;
  models: { name: string; bytes?: number; tools?: boolean }[];
}

/** Gives the way to a server's model. Nothing is sent to the server yet. */
export async function openServer(
  _type: ServerType,
  entry: ProviderEntry,
  _context: ServerContext,
): Promise<{ url: URL; wire: Wire }> {
  if (!entry.base_url || !URL.canParse(entry.base_url)) throw new UsageError("The provider's base_url must be a URL.");
  const url = new URL(entry.base_url);
  return { url, wire: openAiCompatWire({ url, model: entry.model ?? '', apiKey: entry.api_key }) };
}

/** The model servers that run on this machine, each with the chat models that it runs here. */
export async function detectLocalServers(_context: ServerContext): Promise<LocalServer[]> {
  return [];
}
