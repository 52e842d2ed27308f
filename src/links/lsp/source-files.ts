import { lstatSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { walk } from '../../base/walk.ts';
import { isSourceFor, type Language } from './languages.ts';

const MAX_ENTRIES = 30_000;
const NOT_SOURCE = /^(?:\..*|node_modules|target|venv|__pycache__|site-packages)$/;
const [CREATED, CHANGED, DELETED] = [1, 2, 3];

/** Most servers watch no files, and must be told of what a command, an undo or the user has changed. */
export class SourceFiles {
  readonly #root: string;
  readonly #language: Language;
  #stamps = new Map<string, string>();

  constructor(root: string, language: Language) {
    this.#root = root;
    this.#language = language;
    this.changes();
  }

  /** Shallowest first. */
  get paths(): string[] {
    return [...this.#stamps.keys()].filter((path) => isSourceFor(this.#language, path));
  }

  /** Since the last time, in the protocol's terms. */
  changes(): { path: string; type: number }[] {
    const [last, now] = [this.#stamps, new Map<string, string>()];
    let entries = 0;
    for (const [path, entry] of walk(this.#root, (name) => !NOT_SOURCE.test(name))) {
      if (++entries > MAX_ENTRIES) break;
      const counts = isSourceFor(this.#language, path) || this.#language.manifests.includes(entry.name);
      const stats = counts && entry.isFile() ? attempt(() => lstatSync(path)) : undefined;
      if (stats) now.set(path, `${stats.ctimeMs}:${stats.size}`);
    }
    this.#stamps = now;
    return [...new Set([...last.keys(), ...now.keys()])]
      .filter((path) => last.get(path) !== now.get(path))
      .map((path) => ({ path, type: !last.has(path) ? CREATED : now.has(path) ? CHANGED : DELETED }));
  }
}
