import { UsageError } from '../base/errors.ts';
import type { ProviderEntry } from '../config/schema.ts';
import { resolveVariables } from '../config/variables.ts';
import type { Location } from '../protocol/messages.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { findModel, listModels } from './embedded/model-store.ts';
import { keyedProviders, secretsOf, storedKey, typedKeyWarning } from './keys.ts';
import { furthest, placeOf } from './location.ts';
import type { Contact, Model, Opening } from './model.ts';
import { openServer, type ServerType } from './providers.ts';
import type { ModelFacts } from './wire.ts';

export interface OpenContext {
  home: string;
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
  /** Folders from which no program is started. */
  untrusted: readonly string[];
}

/** A provider as the settings give it. */
export interface Candidate {
  name: string;
  entry: ProviderEntry;
  /** Throws where the model may not be used at `location`. `stated` is where its entry puts it. */
  admit(location: Location, stated: Location): void;
}

const DEFAULT_WINDOW = 8192;

/** Finds out where a provider's model is and what it can do. Nothing is sent to a place that is not admitted. */
export function openModel(candidate: Candidate, context: OpenContext, opening: Opening): Promise<Model> {
  const { name } = candidate;
  const entry = resolveVariables(candidate.entry, `providers.${name}`, context.env);
  for (const secret of secretsOf(entry, context.env)) context.redactor.add(secret);
  const warning = typedKeyWarning(name, candidate.entry);
  if (warning) opening.warn(warning);

  const type = entry.type ?? (entry.base_url === undefined ? undefined : 'openai_compat');
  if (!type) throw new UsageError(`providers.${name} has neither a type nor a base_url. Give it one.`);
  const resolved = { ...candidate, entry: { ...entry, type } };
  return type === 'embedded' ? openEmbedded(resolved, context, opening) : openServed(type, resolved, context, opening);
}

async function openEmbedded(
  { name, entry, admit }: Candidate,
  { home, env }: OpenContext,
  { signal }: Opening,
): Promise<Model> {
  const model = entry.model ?? onlyPulledModel(home);
  const modelPath = findModel(home, model);
  if (!modelPath) throw new UsageError(`The model ${model} is not here. Fetch it with: bugbuster models pull ${model}`);
  admit('device', 'device');
  const { embeddedWire } = await import('./embedded/embedded-wire.ts');
  const wire = embeddedWire({ home, env, modelPath, window: entry.context_window });
  const contact: Contact = { label: { provider: name, model, location: 'device' }, destination: null };
  const facts = await wire.describe(signal);
  // The engine has already held the entry's window to what the model was trained for.
  return { ...contact, entry, wire, facts: { window: DEFAULT_WINDOW, ...facts } };
}

function onlyPulledModel(home: string): string {
  const names = listModels(home).map(({ name }) => name);
  const [only] = names;
  if (only === undefined) throw new UsageError('No model has been pulled yet. Fetch one with: bugbuster models pull');
  if (names.length > 1) throw new UsageError(`Several models are here. Pass --model with one of: ${names.join(', ')}`);
  return only;
}

async function openServed(
  type: ServerType,
  candidate: Candidate,
  context: OpenContext,
  opening: Opening,
): Promise<Model> {
  const { name, admit } = candidate;
  const { home, env, untrusted, redactor } = context;
  const { signal, record } = opening;
  let { entry } = candidate;
  const contactAt = (location: Location, destination: string, model = entry.model ?? ''): Contact => ({
    label: { provider: name, model, location },
    destination: location === 'device' ? null : destination,
  });

  if (type === 'foundry_local' && entry.base_url === undefined)
    record(contactAt('device', ''), 'ask the foundry program for its port');
  let { url, wire } = await openServer(type, entry, { env, untrusted, signal });
  const place = placeOf(name, url, entry.location);
  admit(place.location, place.stated);

  if (!hasKey(entry)) {
    const isHosted = entry.base_url === undefined && (type === 'openai' || type === 'anthropic');
    const required = isHosted || keyedProviders(home).get(name) === true;
    // A server on this device is otherwise taken to need none, so that start-up never waits for the credential store.
    const key = required || place.location !== 'device' ? await storedKey(name, required) : undefined;
    if (key !== undefined) {
      redactor.add(key);
      entry = { ...entry, api_key: key };
      ({ wire } = await openServer(type, entry, { env, untrusted, signal }));
    }
  }

  if (place.location !== 'device') record(contactAt(place.location, place.host), 'what the model can do');
  const facts: ModelFacts = await wire.describe(signal);
  const model = entry.model;
  if (!model) throw new UsageError(`providers.${name} names no model. Set its \`model\`, or pass --model.`);
  const location = furthest(place.location, facts.location);
  admit(location, place.stated);
  return {
    ...contactAt(location, location === place.location ? place.host : `a cloud relayed by ${place.host}`, model),
    entry,
    wire,
    facts: { ...facts, window: entry.context_window ?? facts.window ?? DEFAULT_WINDOW },
  };
}

function hasKey({ api_key, headers = {} }: ProviderEntry): boolean {
  return api_key !== undefined || Object.keys(headers).some((name) => /^authorization$|api-key$/i.test(name));
}
