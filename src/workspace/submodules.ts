import { existsSync, readFileSync } from 'node:fs';
import { attempt } from '../base/errors.ts';
import type { HostGit } from '../base/host-git.ts';
import { isInside } from '../base/is-inside.ts';
import { childOf, forFs, fromRaw, parentOf, type RawPath } from '../base/raw-path.ts';

/** A submodule's mode, 160000, as git's index stores it. */
const MODE = Buffer.from([0, 0, 0xe0, 0]);

/** Where the index says that submodules lie. `git status` enters each one, and obeys the configuration found there. */
export class Submodules {
  readonly #git: HostGit;
  readonly #byFolder = new Map<RawPath, RawPath[]>();

  constructor(git: HostGit) {
    this.#git = git;
  }

  /** Call when an index may have changed. */
  forget(): void {
    this.#byFolder.clear();
  }

  anyIn(folder: RawPath): boolean {
    for (let above = parentOf(folder); above !== ''; above = parentOf(above)) {
      if (!this.#byFolder.has(above)) this.#byFolder.set(above, this.#list(above));
      if (this.#byFolder.get(above)?.some((path) => isInside(folder, path))) return true;
    }
    return false;
  }

  #list(top: RawPath): RawPath[] {
    const gitFolder = childOf(top, '.git');
    if (!existsSync(forFs(gitFolder))) return [];
    // This spares most projects a run of git. An index with a `link` section keeps its entries in another file.
    const index = attempt(() => readFileSync(forFs(childOf(gitFolder, 'index'))));
    if (index && !index.includes(MODE) && !index.includes('link\0\0')) return [];
    const listed = this.#git(['ls-files', '--stage', '-z'], { cwd: fromRaw(top) })?.toString('latin1') ?? '';
    return [...listed.matchAll(/(?:^|\0)160000 \w+ \d\t([^\0]+)/g)].map(([, name = '']) => childOf(top, name));
  }
}
