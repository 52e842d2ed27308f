import { UsageError } from '../base/errors.ts';
import { PROVIDER_TYPES } from '../config/schema.ts';
import { rememberedChoice } from '../models/choice.ts';
import { findModel, listModels } from '../models/embedded/model-store.ts';
import type { Environment } from './environment.ts';
import type { ModelChoice } from './model-choice.ts';

/** The models that are configured, agreed to or pulled. No server is asked. */
export function knownModels({ config, home }: Environment): ModelChoice[] {
  const remembered = rememberedChoice(home);
  const all = [
    ...Object.entries(config.providers).map(([provider, entry]) => ({ provider, model: entry?.model })),
    ...(remembered ? [{ provider: remembered.name, model: remembered.entry.model }] : []),
    ...listModels(home).map(({ name }) => ({ provider: 'embedded', model: name })),
  ];
  return [...new Map(all.map((choice) => [`${choice.provider} ${choice.model}`, choice])).values()];
}

/** Reads `provider model`, `provider`, or `model`: a pulled one, or else one of the provider in use. */
export function parseModelChoice(text: string, environment: Environment, inUse: string): ModelChoice {
  const [first = '', second, ...rest] = text.trim().split(/\s+/);
  if (rest.length > 0) throw new UsageError('Give a model, or a provider and a model, as in: ollama qwen3:8b');
  const providers = [...PROVIDER_TYPES, ...knownModels(environment).map(({ provider }) => provider)];
  if (second !== undefined || providers.includes(first)) return { provider: first, model: second };
  return { provider: findModel(environment.home, first) ? 'embedded' : inUse, model: first };
}
