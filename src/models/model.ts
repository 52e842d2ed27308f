import type { ProviderEntry } from '../config/schema.ts';
import type { ModelLabel } from '../protocol/events.ts';
import type { ModelFacts, Wire } from './wire.ts';

/** A provider's model, ready to be called. */
export interface Model {
  label: ModelLabel;
  /** Where prompts go, for the log; `null` on this device. */
  destination: string | null;
  /** With its variables filled in. */
  entry: ProviderEntry;
  facts: ModelFacts & { window: number };
  wire: Wire;
}

/** The providers to try, in order. Each is only contacted when it is opened. */
export type Route = readonly { name: string; open(signal: AbortSignal): Promise<Model> }[];
