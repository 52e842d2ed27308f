import { existsSync, lstatSync, readFileSync } from 'node:fs';
import ignore, { type Ignore } from 'ignore';
import { decodeText } from '../base/decode-text.ts';
import { childOf, forFs, parentOf, type RawPath } from '../base/raw-path.ts';

/** Says what git would ignore, from the project's own ignore files. It needs no repository. */
export class IgnoreRules {
  readonly #tops: readonly RawPath[];
  readonly #rules = new Map<RawPath, Ignore | undefined>();
  readonly #folders = new Map<RawPath, boolean>();

  constructor(tops: readonly RawPath[]) {
    this.#tops = tops;
  }

  /** Call when an ignore file may have changed. */
  forget(): void {
    this.#rules.clear();
    this.#folders.clear();
  }

  ignores(path: RawPath, isFolder: boolean): boolean {
    if (path === '' || this.#tops.includes(path)) return false;
    const known = isFolder ? this.#folders.get(path) : undefined;
    if (known !== undefined) return known;
    const ignored = this.ignores(parentOf(path), true) || this.#matches(path, isFolder);
    if (isFolder) this.#folders.set(path, ignored);
    return ignored;
  }

  #matches(path: RawPath, isFolder: boolean): boolean {
    // Tools such as `venv` and pytest put an ignore file that says `*` inside their own folder.
    if (isFolder && this.#rulesOf(path)?.ignores('.gitignore') && this.#rulesOf(path)?.ignores('any')) return true;
    for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder)) {
      const verdict = this.#rulesOf(folder)?.test(path.slice(folder.length + 1) + (isFolder ? '/' : ''));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (this.#tops.includes(folder)) break;
    }
    return false;
  }

  #rulesOf(folder: RawPath): Ignore | undefined {
    if (!this.#rules.has(folder)) {
      const files = ['.git/info/exclude', '.gitignore'].map((name) => forFs(childOf(folder, name)));
      const texts = files.filter((file) => existsSync(file) && lstatSync(file).isFile()).map(readRules);
      const rules = texts.length > 0 ? ignore({ ignorecase: false, allowRelativePaths: true }) : undefined;
      this.#rules.set(folder, rules?.add(texts.join('\n')));
    }
    return this.#rules.get(folder);
  }
}

/** As raw bytes, like the paths that they are matched against. */
function readRules(file: string | Buffer): string {
  try {
    return Buffer.from(decodeText(readFileSync(file))).toString('latin1');
  } catch {
    // With no rules nothing counts as ignored, and so everything stays covered by undo.
    return '';
  }
}
