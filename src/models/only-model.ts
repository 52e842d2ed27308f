import { UsageError } from '../base/errors.ts';
import type { ProviderEntry } from '../config/schema.ts';
import { listOf } from './wires/json.ts';
import { Server } from './wires/server.ts';

const MAX_NAMED = 20;

/** The model of an entry that names none, where there is just one to be had. */
export function onlyModel(provider: string, offered: readonly string[], howToGetOne: string): string {
  const [only] = offered;
  if (only === undefined) throw new UsageError(`${provider} offers no model. ${howToGetOne}`);
  if (offered.length === 1) return only;
  const names = `${offered.slice(0, MAX_NAMED).join(', ')}${offered.length > MAX_NAMED ? ' and more' : ''}`;
  throw new UsageError(
    `${provider} offers several models: ${names}. Pass --model, or set providers.${provider}.model.`,
  );
}

/** Asks a server for its models. Ollama and Foundry Local list theirs at `/v1/models` too. */
export async function onlyServedModel(
  provider: string,
  url: URL,
  entry: ProviderEntry,
  signal: AbortSignal,
): Promise<string> {
  const base = new URL(url);
  if (entry.type !== 'openai_compat') base.pathname = base.pathname.replace(/(?:\/v1|\/api)?\/?$/, '/v1');
  const listing = await new Server(base, entry).json<{ data?: { id: string }[] }>('models', signal);
  const offered = listOf(listing.data).map(({ id }) => String(id));
  return onlyModel(
    provider,
    offered,
    entry.type === 'ollama' ? 'Fetch one with: ollama pull NAME' : 'Load one in the server.',
  );
}
