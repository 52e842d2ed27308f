import { Context } from '../agent/context.ts';
import { attempt } from '../base/errors.ts';
import { placeOf } from '../models/location.ts';
import type { Provider } from '../models/model.ts';
import type { Location, ToolSpec } from '../protocol/messages.ts';
import type { Parts } from './assemble.ts';

/** What a status line shows. All that only the model's server can say is absent until the first request. */
export interface Gauge {
  provider: string;
  model?: string;
  location?: Location;
  /** An estimate of the next prompt, without the project's instructions. */
  tokens: number;
  window?: number;
}

/** Contacts nothing, and may be read while the conversation is busy. */
export function readGauge({ models, conversation }: Parts, tools: ToolSpec[]): Gauge {
  const { tokens } = new Context(conversation, { system: '', tools });
  const { current, first } = models;
  if (current) return { ...current.label, tokens, window: current.facts.window };
  const { model, context_window: window } = first.entry;
  return { provider: first.name, model, location: evidentLocation(first), tokens, window };
}

function evidentLocation({ name, entry: { type, base_url, location } }: Provider): Location | undefined {
  if (type === 'embedded') return 'device';
  if (base_url === undefined) return type === 'openai' || type === 'anthropic' ? 'remote' : undefined;
  const evident = attempt(() => placeOf(name, new URL(base_url), location).location);
  // A local Ollama may relay to a cloud.
  return type === 'ollama' && evident === 'device' ? undefined : evident;
}
