import { join } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { JsonStore } from '../base/json-store.ts';
import type { Config, ProviderEntry } from '../config/schema.ts';

/** The model that the user said yes to at the first run. The yes was to a model on this device, and to no other. */
export interface RememberedChoice {
  name: string;
  entry: ProviderEntry;
}

const KEY = 'default';

export function choicePath(home: string): string {
  return join(home, 'model-choice.json');
}

export function rememberedChoice(home: string): RememberedChoice | undefined {
  return new JsonStore<RememberedChoice>(choicePath(home)).get(KEY);
}

export function rememberChoice(home: string, choice: RememberedChoice): void {
  new JsonStore<RememberedChoice>(choicePath(home)).set(KEY, choice);
}

/** The provider that the settings choose, if they do. One that is listed as a fallback is never the first. */
export function configuredProvider({ default_provider, providers, fallback_providers }: Config): string | undefined {
  if (default_provider) return default_provider;
  const names = Object.keys(providers).filter((name) => !fallback_providers.includes(name));
  if (names.length <= 1) return names[0];
  const advice = 'Set default_provider to one of them, or pass --provider.';
  throw new UsageError(`Several providers are configured (${names.join(', ')}), and none is the default. ${advice}`);
}
