import { statSync } from 'node:fs';
import { isAbsolute, relative, resolve } from 'node:path';
import { codeOf, ifExists, Refusal } from '../base/errors.ts';
import { isInside } from '../base/is-inside.ts';
import { isSecretFolderName, isSecretPath } from '../secrets/secret-files.ts';
import { realPath } from './real-path.ts';

/** The folders that tools may use. All are real, absolute paths. */
export interface Bounds {
  /** The project. */
  root: string;
  /** Where relative paths start: the folder that bugbuster was started in. */
  cwd: string;
  readable: readonly string[];
  writable: readonly string[];
}

/** Decides which paths the file tools may touch. */
export class FileAccess {
  readonly bounds: Bounds;
  readonly #isHidden: (path: string) => boolean;

  /** `isHidden` names secrets that their own name does not give away, such as the target of a `.env` link. */
  constructor(bounds: Bounds, isHidden: (path: string) => boolean = () => false) {
    this.bounds = bounds;
    this.#isHidden = isHidden;
  }

  /** The real, absolute path for one that a caller gave. Throws a `Refusal` where it is out of bounds or secret. */
  resolve(given: string, use: 'read' | 'write'): string {
    if (given.includes('\0')) throw new Refusal('A path cannot hold a NUL character.');
    if (given.startsWith('~/')) throw new Refusal(`${given}: ~ is not expanded here. Give a path inside the project.`);
    const named = resolve(this.bounds.cwd, given);
    const path = this.#follow(named, given);
    const folders = use === 'read' ? this.bounds.readable : this.bounds.writable;
    if (!folders.some((folder) => isInside(folder, path))) {
      throw new Refusal(`${given} is outside the folders that you may ${use}: ${folders.map(this.display).join(', ')}`);
    }
    if (this.isSecret(named) || this.isSecret(path)) {
      throw new Refusal(`${given} is a secret or private file, which no tool may ${use}. Go on without it.`);
    }
    return path;
  }

  /** Whether the contents of an absolute path must stay away from every tool. */
  isSecret(path: string): boolean {
    const inner = relative(this.bounds.root, path);
    const parts = inner.toLowerCase().split('/');
    if (this.#isHidden(path) || parts.includes('.bugbuster') || parts.some(isSecretFolderName)) return true;
    // A folder with a secret file's name, such as a Python environment in `.env/`, is an ordinary folder.
    return isSecretPath(inner) && !ifExists(() => statSync(path))?.isDirectory();
  }

  /** A path as the model should see it, and can pass it back. */
  readonly display = (path: string): string => {
    if (!isAbsolute(path) || !isInside(this.bounds.root, path)) return path;
    return relative(this.bounds.cwd, path) || '.';
  };

  #follow(path: string, given: string): string {
    try {
      return realPath(path);
    } catch (error) {
      throw new Refusal(`${given} cannot be reached (${codeOf(error) ?? error}).`);
    }
  }
}
