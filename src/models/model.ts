import type { ProviderEntry } from '../config/schema.ts';
import type { ModelLabel } from '../protocol/events.ts';
import type { ModelFacts, Wire } from './wire.ts';

/** Who is being spoken to. */
export interface Contact {
  label: ModelLabel;
  /** Where requests go, for the log; `null` on this device. */
  destination: string | null;
}

/** A provider's model, ready to be called. */
export interface Model extends Contact {
  /** With its variables filled in. */
  entry: ProviderEntry;
  facts: ModelFacts & { window: number };
  wire: Wire;
}

/** What opening a provider needs of the gate. */
export interface Opening {
  signal: AbortSignal;
  /** Called before a question about the model leaves this machine. It throws to forbid that. */
  record(contact: Contact, detail: string): void;
  /** Likewise before a program is started for the provider, then or for a later request. */
  recordProgram(argv: readonly string[]): void;
  warn(text: string): void;
}

export interface Provider {
  name: string;
  /** As the settings give it. */
  entry: ProviderEntry;
  open(opening: Opening): Promise<Model>;
}

/** The providers to try, in order. Each is only contacted when it is opened. */
export type Route = readonly [Provider, ...Provider[]];
