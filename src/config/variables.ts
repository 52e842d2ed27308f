import { UsageError } from '../base/errors.ts';

const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;

/** The names of the `${VAR}` references anywhere in a value. */
export function variablesIn(value: unknown): string[] {
  return [...JSON.stringify(value ?? null).matchAll(VARIABLE)].map((match) => match[1] ?? '');
}

/** Fills in every `${VAR}`. `key` is where the value stands in the configuration, for the error. */
export function resolveVariables<T>(value: T, key: string, env: NodeJS.ProcessEnv): T {
  if (typeof value === 'string') {
    return value.replace(VARIABLE, (_, name: string) => {
      const found = env[name];
      if (found) return found;
      throw new UsageError(`${key} uses \${${name}}, but ${name} is not set. Set it with: export ${name}=…`);
    }) as T;
  }
  if (Array.isArray(value)) return value.map((item) => resolveVariables(item, key, env)) as T;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([name, item]) => [name, resolveVariables(item, `${key}.${name}`, env)]);
  return Object.fromEntries(entries) as T;
}
