import { locationOf } from '../location.ts';
import { parameterCount, type ServerFacts } from './format.ts';
import { firstCount, listOf } from './json.ts';
import { modelfileWindow, ollamaFacts, type Shown, trainedWindow } from './ollama-facts.ts';
import type { Server } from './server.ts';

/** An entry of `/v1/models`, with what servers add to it. */
export interface Listed {
  id: string;
  owned_by?: string;
  /** llama-server */
  meta?: { n_ctx?: number; n_params?: number; size?: number };
  /** vLLM and SGLang */
  max_model_len?: number;
  /** Gateways */
  context_length?: number;
  context_window?: number;
  max_context_length?: number;
  max_input_tokens?: number;
  supported_parameters?: string[];
  architecture?: { input_modalities?: string[] };
  /** Older versions of Foundry Local */
  maxInputTokens?: number;
  maxOutputTokens?: number;
  toolCalling?: boolean;
  vision?: boolean;
}

/** llama-server's `/props`. */
export interface Props {
  default_generation_settings?: { n_ctx?: number };
  chat_template_caps?: { supports_tools?: boolean; supports_tool_calls?: boolean };
  modalities?: { vision?: boolean };
}

/** An entry of LM Studio's `/api/v1/models`. */
export interface StudioModel {
  key: string;
  type?: string;
  size_bytes?: number;
  params_string?: string;
  loaded_instances?: { id?: string; config?: { context_length?: number } }[];
  capabilities?: { vision?: boolean; trained_for_tool_use?: boolean };
}

/** What Ollama gives a model on most machines when a request cannot say. */
const OLLAMA_DEFAULT_WINDOW = 4096;

export function listedFacts(listed: Listed | undefined): ServerFacts {
  if (!listed) return {};
  const { meta, max_model_len, context_length, context_window, max_context_length, max_input_tokens } = listed;
  const sizes = [max_model_len, context_length, context_window, max_context_length, max_input_tokens];
  return {
    window: firstCount(meta?.n_ctx, ...sizes, listed.maxInputTokens),
    maxOutputTokens: firstCount(listed.maxOutputTokens),
    parameters: firstCount(meta?.n_params),
    takesTools: listed.toolCalling ?? listed.supported_parameters?.includes('tools'),
    images: listed.vision ?? listed.architecture?.input_modalities?.includes('image'),
    continues: listed.owned_by === 'vllm',
  };
}

export function takesTools({ chat_template_caps: template }: Props): boolean | undefined {
  // The template must both show the tools and write earlier calls.
  return template && template.supports_tools !== false && template.supports_tool_calls !== false;
}

function studioFacts(models: StudioModel[], model: string): ServerFacts | undefined {
  const instancesOf = (one: StudioModel) => listOf(one.loaded_instances);
  const found = models.find((one) => one.key === model || instancesOf(one).some(({ id }) => id === model));
  if (!found) return undefined;
  const instance = instancesOf(found).find(({ id }) => id === model) ?? instancesOf(found)[0];
  return {
    // The window that it was loaded with, which is often far less than the model's own.
    window: firstCount(instance?.config?.context_length),
    parameters: parameterCount(found.params_string),
    takesTools: found.capabilities?.trained_for_tool_use,
    images: found.capabilities?.vision,
  };
}

/** Learns what kind of server is behind a Chat Completions address, and what it knows of the model. */
export async function compatFacts(server: Server, model: string, signal: AbortSignal): Promise<ServerFacts> {
  const listing = await server.probe<{ data?: Listed[] }>('models', signal, { raise: ['unreachable', 'transient'] });
  const all = listOf(listing?.data);
  // llama-server with one model answers to any name.
  const listed = all.find(({ id }) => id === model) ?? (all.length === 1 && all[0]?.meta ? all[0] : undefined);
  const facts = listedFacts(listed);
  const isLlama = listed?.owned_by === 'llamacpp';
  if (!isLlama && (facts.window || locationOf(server.url) === 'remote')) return facts;

  // These lie beside `/v1`, not under it.
  const root = /\/v1\/?$/.test(server.url.pathname) ? '../' : '';
  const [props, studio, shown] = await Promise.all([
    server.probe<Props>(`${root}props?model=${encodeURIComponent(model)}`, signal),
    isLlama ? undefined : server.probe<{ models?: StudioModel[] }>(`${root}api/v1/models`, signal),
    isLlama ? undefined : server.probe<Shown>(`${root}api/show`, signal, { body: { model } }),
  ]);
  if (props?.default_generation_settings) {
    const window = firstCount(props.default_generation_settings.n_ctx, facts.window);
    return { ...facts, window, takesTools: takesTools(props), images: props.modalities?.vision, continues: true };
  }
  if (shown?.details) {
    const known = ollamaFacts(model, shown);
    const window = known.location ? trainedWindow(shown) : (modelfileWindow(shown) ?? OLLAMA_DEFAULT_WINDOW);
    return { ...known, window };
  }
  return studioFacts(listOf(studio?.models), model) ?? facts;
}
