import { isCloudName } from './cloud-name.ts';
import { parameterCount, type ServerFacts } from './format.ts';
import { firstCount } from './json.ts';

/** The answer to `/api/show`. */
export interface Shown {
  template?: string;
  /** The Modelfile's settings, one a line. */
  parameters?: string;
  capabilities?: string[];
  details?: { parameter_size?: string };
  model_info?: Record<string, unknown>;
  remote_host?: string;
  remote_model?: string;
}

const SMALLEST_WINDOW = 8192;
/** Larger windows take longer to fill than a local machine can wait. */
const LARGEST_WINDOW = 32_768;
/** The window's cache may take this much of the memory; the weights need the rest. */
const MEMORY_SHARE = 1 / 5;
/** That of an 8B model. */
const USUAL_BYTES_A_TOKEN = 128 * 1024;

function figure({ model_info: info }: Shown, name: string): number | undefined {
  return firstCount(info?.[`${info['general.architecture']}.${name}`]);
}

export function trainedWindow(shown: Shown): number | undefined {
  return figure(shown, 'context_length');
}

export function modelfileWindow(shown: Shown): number | undefined {
  return Number(/^num_ctx\s+(\d+)/m.exec(shown.parameters ?? '')?.[1]) || undefined;
}

/** Each layer keeps a 16-bit key and value for each of its heads. */
function bytesPerToken(shown: Shown): number {
  const of = (name: string): number => figure(shown, name) ?? Number.NaN;
  const headSize = of('attention.key_length') || of('embedding_length') / of('attention.head_count');
  return of('block_count') * of('attention.head_count_kv') * headSize * 4 || USUAL_BYTES_A_TOKEN;
}

/** It depends on the total memory and not on what is free, since Ollama reloads the model when the window changes. */
export function windowFor(shown: Shown, memory: number): number {
  let window = LARGEST_WINDOW;
  while (window > SMALLEST_WINDOW && window * bytesPerToken(shown) > memory * MEMORY_SHARE) window /= 2;
  return Math.min(Math.max(window, modelfileWindow(shown) ?? 0), trainedWindow(shown) ?? Infinity);
}

export function isRelayed(model: string, { remote_host, remote_model }: Shown): boolean {
  return Boolean(remote_host || remote_model) || isCloudName(model);
}

/** All but the window, which depends on the API that is used. */
export function ollamaFacts(model: string, shown: Shown): ServerFacts {
  const { capabilities, template = '' } = shown;
  const relayed = isRelayed(model, shown);
  return {
    takesTools: capabilities?.includes('tools'),
    images: capabilities?.includes('vision'),
    parameters:
      firstCount(shown.model_info?.['general.parameter_count']) ?? parameterCount(shown.details?.parameter_size),
    // A template that walks the messages leaves the last one open only if it looks out for it.
    continues: !relayed && (!template.includes('.Messages') || template.includes('$last')),
    location: relayed ? 'remote' : undefined,
  };
}
