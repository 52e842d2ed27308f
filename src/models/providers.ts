import { UsageError } from '../base/errors.ts';
import type { ProviderEntry, ProviderType } from '../config/schema.ts';
import type { Wire } from './wire.ts';
import type { LocalServer } from './wires/detect.ts';
import type { FormatFactory, ServerContext } from './wires/format.ts';
import { localOllama } from './wires/ollama-host.ts';
import { openAiCompat } from './wires/openai-compat.ts';
import { serverWire } from './wires/server-wire.ts';

export type { LocalServer, ServerContext };
export type ServerType = Exclude<ProviderType, 'embedded'>;

interface Provider {
  /** The base URL of an entry that gives none. */
  url?(context: ServerContext): string | Promise<string>;
  load(): Promise<FormatFactory>;
}

const foundry = () => import('./wires/foundry-local.ts');

const PROVIDERS: Record<ServerType, Provider> = {
  openai_compat: { load: async () => openAiCompat },
  ollama: { url: ({ env }) => localOllama(env), load: async () => (await import('./wires/ollama.ts')).ollama },
  openai: { url: () => 'https://api.openai.com/v1', load: async () => (await import('./wires/openai.ts')).openAi },
  anthropic: {
    url: () => 'https://api.anthropic.com',
    load: async () => (await import('./wires/anthropic.ts')).anthropic,
  },
  foundry_local: {
    url: async (context) => (await foundry()).findFoundry(context),
    load: async () => (await foundry()).foundryLocal,
  },
};

/** Gives the way to a server's model. Nothing is sent to the server yet. */
export async function openServer(
  type: ServerType,
  entry: ProviderEntry,
  context: ServerContext,
): Promise<{ url: URL; wire: Wire }> {
  const { url: usual, load } = PROVIDERS[type];
  const address = entry.base_url || (await usual?.(context)) || '';
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new UsageError(`The base_url of this ${type} provider must be a URL, such as http://localhost:8080/v1.`);
  const url = new URL(address);
  const format = (await load())(url, { ...entry, model: entry.model ?? '' });
  return { url, wire: serverWire(format, entry) };
}

/** The model servers that run on this machine, each with the chat models that it runs here. */
export async function detectLocalServers(context: ServerContext): Promise<LocalServer[]> {
  return (await import('./wires/detect.ts')).detect(context);
}
