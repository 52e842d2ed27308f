import { join } from 'node:path';
import { ACTIONS } from '../../actions/catalog.ts';
import { JsonStore } from '../../base/json-store.ts';

const KEY = 'actions';

const store = (home: string): JsonStore<string[]> => new JsonStore(join(home, 'node-proposals.json'));

/** The actions that a name says all about. An argument would be a node's text on its way to a program. */
export function proposableActions(): string[] {
  return Object.entries(ACTIONS).flatMap(([name, { argument }]) => (argument === undefined ? [name] : []));
}

/** What this machine proposes to those that use it as a node. */
export function ownProposals(home: string): string[] {
  return store(home).get(KEY) ?? [];
}

export function setOwnProposals(home: string, actions: string[]): void {
  store(home).set(KEY, actions);
}
