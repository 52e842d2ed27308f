import type { ProviderEntry } from '../../config/schema.ts';
import { isLoopback } from '../http.ts';
import { type Listed, type Props, type StudioModel, takesTools } from './compat-facts.ts';
import type { ServerContext } from './format.ts';
import { findFoundry, loadedModels } from './foundry-local.ts';
import { firstCount, listOf } from './json.ts';
import { isRelayed, type Shown } from './ollama-facts.ts';
import { localOllama } from './ollama-host.ts';
import { Server } from './server.ts';

export interface LocalServer {
  name: string;
  entry: ProviderEntry;
  models: { name: string; bytes?: number; tools?: boolean }[];
}

type Kind = keyof NonNullable<ServerContext['addresses']>;
type Lister = (server: Server, signal: AbortSignal) => Promise<LocalServer['models']>;

const PATIENCE_MS = 3000;
const MAX_MODELS = 100;
/** For servers that do not say what a model is for. */
const NOT_FOR_CHAT = /embed|rerank|whisper|\bbge-|minilm/i;

const ollamaModels: Lister = async (server, signal) => {
  const { models } = await server.json<{ models?: (Shown & { name: string; size?: number })[] }>('api/tags', signal);
  const local = listOf(models).filter((model) => !isRelayed(model.name, model));
  const described = local.slice(0, MAX_MODELS).map(async ({ name, size }) => {
    const shown = await server.json<Shown>('api/show', signal, { model: name }).catch((): Shown => ({}));
    const chats = shown.capabilities?.includes('completion') ?? !NOT_FOR_CHAT.test(name);
    return chats && !isRelayed(name, shown)
      ? [{ name, bytes: firstCount(size), tools: shown.capabilities?.includes('tools') }]
      : [];
  });
  return (await Promise.all(described)).flat();
};

const studioModels: Lister = async (server, signal) => {
  const { models } = await server.json<{ models?: StudioModel[] }>('api/v1/models', signal);
  return listOf(models)
    .filter(({ type }) => type === 'llm' || type === 'vlm')
    .map(({ key, size_bytes, capabilities }) => ({
      name: key,
      bytes: size_bytes,
      tools: capabilities?.trained_for_tool_use,
    }));
};

async function chatModels(server: Server, signal: AbortSignal): Promise<Listed[]> {
  const { data } = await server.json<{ data?: Listed[] }>('v1/models', signal);
  return listOf(data).filter(({ id }) => !NOT_FOR_CHAT.test(id));
}

const llamaModels: Lister = async (server, signal) => {
  // Much else listens on this port, gateways to hosted models among it.
  const models = (await chatModels(server, signal)).filter(({ owned_by }) => owned_by === 'llamacpp');
  const props = models.length === 1 ? await server.probe<Props>('props', signal) : undefined;
  return models.map(({ id, meta }) => ({ name: id, bytes: meta?.size, tools: props && takesTools(props) }));
};

const foundryModels: Lister = async (server, signal) => {
  const [models, loaded] = await Promise.all([chatModels(server, signal), loadedModels(server, signal)]);
  return models
    .filter(({ id }) => loaded?.includes(id) ?? true)
    .map(({ id, toolCalling }) => ({ name: id, tools: toolCalling }));
};

interface Detector {
  usual(context: ServerContext): string | Promise<string>;
  list: Lister;
  entry(root: string): ProviderEntry;
}

const compatEntry = (root: string): ProviderEntry => ({ type: 'openai_compat', base_url: `${root}/v1` });

const DETECTORS: Record<Kind, Detector> = {
  ollama: {
    usual: ({ env }) => localOllama(env),
    list: ollamaModels,
    entry: (base_url) => ({ type: 'ollama', base_url }),
  },
  lm_studio: { usual: () => 'http://127.0.0.1:1234', list: studioModels, entry: compatEntry },
  llama_server: { usual: () => 'http://127.0.0.1:8080', list: llamaModels, entry: compatEntry },
  // Its port is not worth remembering.
  foundry_local: { usual: findFoundry, list: foundryModels, entry: () => ({ type: 'foundry_local' }) },
};

async function look(name: Kind, context: ServerContext): Promise<LocalServer[]> {
  const { usual, list, entry } = DETECTORS[name];
  const address = context.addresses ? context.addresses[name] : await usual(context);
  if (!address || !isLoopback(new URL(address))) return [];
  const root = address.replace(/(?:\/v1)?\/?$/, '');
  const models = (await list(new Server(new URL(root), {}), context.signal)).filter(
    (model) => typeof model.name === 'string',
  );
  return models.length > 0 ? [{ name, entry: entry(root), models }] : [];
}

export async function detect(context: ServerContext): Promise<LocalServer[]> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), PATIENCE_MS);
  const signal = AbortSignal.any([context.signal, late.signal]);
  // Whatever goes wrong at an address, there is no usable server at it.
  const found = await Promise.all(
    Object.keys(DETECTORS).map((name) => look(name as Kind, { ...context, signal }).catch(() => [])),
  );
  clearTimeout(timer);
  context.signal.throwIfAborted();
  return found.flat();
}
