import { UsageError } from '../base/errors.ts';
import type { ProviderEntry } from '../config/schema.ts';
import { resolveVariables } from '../config/variables.ts';
import type { Location } from '../protocol/messages.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { findModel, listModels } from './embedded/model-store.ts';
import { keyedProviders, secretsOf, storedKey, typedKeyWarning } from './keys.ts';
import { furthest, type Place, placeOf } from './location.ts';
import type { Contact, Model, Opening } from './model.ts';
import { onlyModel, onlyServedModel } from './only-model.ts';
import { openServer, type ServerType } from './providers.ts';
import { isCloudName } from './wires/cloud-name.ts';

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
  { signal, recordProgram }: Opening,
): Promise<Model> {
  const model =
    entry.model ??
    onlyModel(
      name,
      listModels(home).map((pulled) => pulled.name),
      'Fetch one with: bugbuster models pull',
    );
  const modelPath = findModel(home, model);
  if (!modelPath) throw new UsageError(`The model ${model} is not here. Fetch it with: bugbuster models pull ${model}`);
  admit('device', 'device');
  const { embeddedWire } = await import('./embedded/embedded-wire.ts');
  const wire = embeddedWire({ home, env, modelPath, window: entry.context_window, recordProgram });
  const contact: Contact = { label: { provider: name, model, location: 'device' }, destination: null };
  const facts = await wire.describe(signal);
  // The engine has already held the entry's window to what the model was trained for.
  return { ...contact, entry, wire, facts: { window: DEFAULT_WINDOW, ...facts } };
}

async function openServed(
  type: ServerType,
  candidate: Candidate,
  context: OpenContext,
  opening: Opening,
): Promise<Model> {
  const { name, entry: given, admit } = candidate;
  const { signal, record, recordProgram } = opening;
  const serverContext = { env: context.env, untrusted: context.untrusted, signal, recordProgram };
  const server = await openServer(type, given, serverContext);
  const place = placeOf(name, server.url, given.location);
  const admitted = (model = '', relayedTo?: Location): Contact => {
    // Ollama may pass on even a question about a cloud model, so the name counts before anything is asked.
    const location = furthest(
      place.location,
      relayedTo,
      type === 'ollama' && isCloudName(model) ? 'remote' : undefined,
    );
    admit(location, place.stated);
    const host = location === place.location ? place.host : `a cloud relayed by ${place.host}`;
    return { label: { provider: name, model, location }, destination: location === 'device' ? null : host };
  };
  const before = (question: string, model?: string): void => {
    const contact = admitted(model);
    if (contact.destination !== null) record(contact, question);
  };

  admitted(given.model);
  const entry = { ...given, base_url: server.url.href, api_key: await keyFor(candidate, place, context) };
  if (!entry.model) {
    if (type === 'openai' || type === 'anthropic')
      throw new UsageError(`${name} has many models. Pass --model, or set providers.${name}.model.`);
    before('which models there are');
    entry.model = await onlyServedModel(name, server.url, entry, signal);
  }
  const isAsGiven = entry.model === given.model && entry.api_key === given.api_key;
  const { wire } = isAsGiven ? server : await openServer(type, entry, serverContext);
  before('what the model can do', entry.model);
  const facts = await wire.describe(signal);
  const window = entry.context_window ?? facts.window ?? DEFAULT_WINDOW;
  return { ...admitted(entry.model, facts.location), entry, wire, facts: { ...facts, window } };
}

async function keyFor(
  { name, entry }: Candidate,
  place: Place,
  { home, redactor }: OpenContext,
): Promise<string | undefined> {
  const { type, api_key, base_url, headers = {} } = entry;
  if (api_key !== undefined || Object.keys(headers).some((header) => /^authorization$|api-key$/i.test(header)))
    return api_key;
  const isHosted = base_url === undefined && (type === 'openai' || type === 'anthropic');
  const required = isHosted || keyedProviders(home).get(name) === true;
  // A server on this device is otherwise taken to need none, so that start-up never waits for the credential store.
  if (!required && place.location === 'device') return undefined;
  const key = await storedKey(name, required);
  if (key !== undefined) redactor.add(key);
  return key;
}
