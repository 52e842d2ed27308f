import { readFileSync } from 'node:fs';
import { writeAtomically } from './atomic-write.ts';
import { Failure, ifExists, messageOf } from './errors.ts';
import { withLock } from './lock-file.ts';

const VERSION = 1;

export function newerFormat(path: string): Failure {
  return new Failure(`${path} was written by a newer bugbuster. Upgrade bugbuster to open it.`);
}

/** A small, versioned JSON file of values by key. It is read at each use, because other processes write it too. */
export class JsonStore<T> {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  get(key: string): T | undefined {
    return this.#read().get(key);
  }

  entries(): [string, T][] {
    return [...this.#read()];
  }

  /** `undefined` removes the key. */
  set(key: string, value: T | undefined): void {
    this.update(key, () => value);
  }

  /** Changes one value under a lock, so that no other process can bring back what this one removes. */
  update(key: string, change: (value: T | undefined) => T | undefined): void {
    withLock(`${this.#path}.lock`, () => {
      const before = this.#read();
      const entries = { ...Object.fromEntries(before), [key]: change(before.get(key)) };
      writeAtomically(this.#path, `${JSON.stringify({ version: VERSION, entries }, null, 2)}\n`, 0o600);
    });
  }

  #read(): Map<string, T> {
    const text = ifExists(() => readFileSync(this.#path, 'utf8'));
    if (text === undefined) return new Map();
    let stored: { version: number; entries: Record<string, T> };
    try {
      stored = JSON.parse(text);
    } catch (error) {
      throw new Failure(`${this.#path} is damaged (${messageOf(error)}). Mend or delete it.`);
    }
    if (stored.version > VERSION) throw newerFormat(this.#path);
    return new Map(Object.entries(stored.entries));
  }
}
