import { totalmem } from 'node:os';
import { Failure } from '../base/errors.ts';
import type { ActionClient } from '../gate/action-gate.ts';
import { CATALOG, candidatesFor, catalogEntry } from '../models/embedded/catalog.ts';
import { findModel, listModels } from '../models/embedded/model-store.ts';
import { HubRefusal, hubModelNamed } from '../models/embedded/pull.ts';
import type { Machine } from './machine.ts';

export interface SetupClient extends ActionClient {
  /** The hub refused a model. The next one is about to be proposed. */
  onRefusal(reason: string): void;
}

/** The memory that a model may count on: a container's limit, where that is the lower. */
export function machineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

/** The catalog's models for this machine, best first. With a name: that one, then those below it. */
export function modelChoices(name?: string): string[] {
  const fitting = candidatesFor(machineMemory());
  if (name === undefined) return fitting.map((entry) => entry.name);
  const named = catalogEntry(name);
  const below = named ? fitting.filter((entry) => CATALOG.indexOf(entry) > CATALOG.indexOf(named)) : [];
  return [name, ...below.map((entry) => entry.name)];
}

/** The best pulled model that suits this machine. One from outside the catalog cannot be ranked, and comes last. */
export function bestPulledModel(home: string): string | undefined {
  const pulled = listModels(home).map(({ name }) => name);
  return modelChoices().find((name) => pulled.includes(name)) ?? pulled.find((name) => !catalogEntry(name));
}

/** Makes the engine ready, and the first of `choices` that is here or that the hub will serve. Gives that one's name. */
export async function setUpModel(machine: Machine, choices: readonly string[], client: SetupClient): Promise<string> {
  const isHere = (name: string): boolean => findModel(machine.home, name) !== undefined;
  // A mistyped name is refused before the engine is installed for it.
  for (const name of choices) if (!isHere(name)) hubModelNamed(name);
  await machine.run('install-engine', undefined, client);
  for (const [index, name] of choices.entries()) {
    try {
      if (!isHere(name)) await machine.run('pull-model', name, client);
      return name;
    } catch (error) {
      if (!(error instanceof HubRefusal) || index === choices.length - 1) throw error;
      client.onRefusal(error.message);
    }
  }
  throw new Failure('There is no model to choose from. Name one, as in: bugbuster models pull qwen3.5-4b');
}
