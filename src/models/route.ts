import { UsageError } from '../base/errors.ts';
import { nearestName } from '../base/nearest-name.ts';
import { type Config, PROVIDER_TYPES, type ProviderEntry } from '../config/schema.ts';
import { resolveVariables } from '../config/variables.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { locationOf } from './location.ts';
import type { Model, Route } from './model.ts';
import type { Wire } from './wire.ts';
import { openAiCompatWire } from './wires/openai-compat.ts';

export interface RouteOptions {
  config: Config;
  home: string;
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
  /** `--model` */
  model?: string;
}

const DEFAULT_WINDOW = 8192;

/** The provider that the settings and `--model` choose, if they choose one. */
export function providerNameFor(config: Config, model?: string): string | undefined {
  const names = Object.keys(config.providers);
  return config.default_provider || (names.length === 1 ? names[0] : model && 'embedded');
}

export function routeFor(options: RouteOptions): Route {
  const name = providerNameFor(options.config, options.model);
  if (!name) {
    throw new UsageError(
      'No model is chosen. Name a server in ~/.bugbuster/config.yaml, or fetch a model with `bugbuster models pull` ' +
        'and pass --model.',
    );
  }
  return [{ name, open: ({ signal }) => openModel(name, options, signal) }];
}

async function openModel(name: string, options: RouteOptions, signal: AbortSignal): Promise<Model> {
  const { config, env, redactor, home } = options;
  const wellKnown = PROVIDER_TYPES.find((type) => type === name);
  if (!config.providers[name] && !wellKnown) {
    const nearest = nearestName(name, [...Object.keys(config.providers), ...PROVIDER_TYPES]);
    throw new UsageError(`There is no provider "${name}".${nearest ? ` Did you mean "${nearest}"?` : ''}`);
  }
  const given = config.providers[name] ?? {};
  const entry: ProviderEntry = resolveVariables(
    { type: wellKnown, ...given, model: options.model ?? given.model },
    `providers.${name}`,
    env,
  );
  if (entry.api_key) redactor.add(entry.api_key);
  if (!entry.model) throw new UsageError(`providers.${name} names no model. Set its \`model\`, or pass --model.`);

  let wire: Wire;
  let url: URL | undefined;
  if (entry.type === 'embedded') {
    const { findModel } = await import('./embedded/model-store.ts');
    const modelPath = findModel(home, entry.model);
    if (!modelPath)
      throw new UsageError(`The model ${entry.model} is not here. Fetch it with: bugbuster models pull ${entry.model}`);
    wire = (await import('./embedded/embedded-wire.ts')).embeddedWire({
      home,
      modelPath,
      window: entry.context_window,
    });
  } else {
    if (!entry.base_url || !URL.canParse(entry.base_url))
      throw new UsageError(`providers.${name}.base_url must be a URL.`);
    url = new URL(entry.base_url);
    wire = openAiCompatWire({ url, model: entry.model, apiKey: entry.api_key });
  }
  const location = entry.location ?? (url ? locationOf(url) : 'device');
  if (location !== 'device' && (config.security.profile === 'strict' || config.security.device_only)) {
    throw new UsageError(`${name} runs its model off this device (${location}), which these settings forbid.`);
  }
  const facts = await wire.describe(signal);
  return {
    label: { provider: name, model: entry.model, location },
    destination: location === 'device' ? null : (url?.host ?? name),
    entry,
    facts: { ...facts, window: entry.context_window ?? facts.window ?? DEFAULT_WINDOW },
    wire,
  };
}
