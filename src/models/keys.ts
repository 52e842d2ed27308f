import { join } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { JsonStore } from '../base/json-store.ts';
import type { Config, ProviderEntry } from '../config/schema.ts';
import { variablesIn } from '../config/variables.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { isCredential, urlPasswords } from '../secrets/secret-values.ts';

/** What to redact for an entry, whether or not its variables have been filled in. */
export function secretsOf(
  { api_key: key = '', headers = {}, base_url: url = '' }: ProviderEntry,
  env: NodeJS.ProcessEnv,
): string[] {
  // A header such as `X-Title: bugbuster` is no secret, and redacting its value would garble ordinary text.
  const inHeaders = Object.entries(headers).flatMap(([name, value]) =>
    [value, value.replace(/^(?:Bearer|Basic|Token) +/i, '')].filter((part) => isCredential(name, part)),
  );
  const inVariables = variablesIn([key, headers]).map((name) => env[name] ?? '');
  return [...[key, ...inHeaders, ...urlPasswords(url)].filter((value) => !value.includes('${')), ...inVariables];
}

/** The providers that `bugbuster secret set` has stored a key for: their names, and nothing of the keys. */
export function keyedProviders(home: string): JsonStore<true> {
  return new JsonStore(join(home, 'keyed-providers.json'));
}

/** A prompt is logged before its model is opened, so the redactor must know the stored keys of these settings sooner. */
export async function learnStoredKeys({
  home,
  config,
  redactor,
}: {
  home: string;
  config: Config;
  redactor: Redactor;
}): Promise<void> {
  const names = new Set([config.default_provider, ...config.fallback_providers, ...Object.keys(config.providers)]);
  for (const [name] of keyedProviders(home).entries()) {
    if (!names.has(name)) continue;
    const { readSecret } = await import('../secrets/keyring.ts');
    // A store that cannot be opened is reported when the provider needs its key.
    redactor.add((await readSecret(name).catch(() => undefined)) ?? '');
  }
}

function howToGiveKey(name: string): string {
  const variable = `${name.toUpperCase().replace(/\W/g, '_').replace(/^\d/, '_$&')}_API_KEY`;
  return `run \`bugbuster secret set ${name}\`, or set providers.${name}.api_key to "\${${variable}}"`;
}

/** The pointer for a key that was typed into a configuration file, if this entry has one. */
export function typedKeyWarning(name: string, { api_key: key }: ProviderEntry): string | undefined {
  if (!key || variablesIn(key).length > 0) return undefined;
  return `providers.${name}.api_key is written out in a configuration file. Take it out, and ${howToGiveKey(name)}.`;
}

/** The key under a provider's name in the OS credential store. Only a `required` one makes its absence an error. */
export async function storedKey(name: string, required: boolean): Promise<string | undefined> {
  const { NoKeyring, readSecret } = await import('../secrets/keyring.ts');
  let problem = '';
  const key = await readSecret(name).catch((error: unknown) => {
    if (!(error instanceof NoKeyring)) throw error;
    problem = `\n${error.message}`;
    return undefined;
  });
  if (key === undefined && required) throw new UsageError(`${name} needs a key: ${howToGiveKey(name)}.${problem}`);
  return key;
}
