import { accessSync, constants, existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isInside } from './is-inside.ts';

const isIn = (folders: readonly string[], path: string): boolean =>
  folders.some((folder) => [path, realpathSync.native(path)].some((form) => isInside(folder, form)));

const foldersOf = (env: NodeJS.ProcessEnv): string[] => (env.PATH ?? '/usr/bin:/bin').split(':').filter(isAbsolute);

/** The PATH may name folders that a sandboxed command can write to, such as `node_modules/.bin`. These are the rest. */
export function trustedPath(env: NodeJS.ProcessEnv, untrusted: readonly string[]): string[] {
  return foldersOf(env).filter((folder) => existsSync(folder) && !isIn(untrusted, folder));
}

/** Finds a program that bugbuster itself will run, outside the sandbox. None is taken from `untrusted` folders. */
export function findProgram(
  name: string,
  env: NodeJS.ProcessEnv,
  untrusted: readonly string[] = [],
): string | undefined {
  const holdsIt = (folder: string): boolean => {
    // This runs at every start and most folders lack the name, so the cheapest check comes first.
    if (!existsSync(`${folder}/${name}`)) return false;
    try {
      accessSync(join(folder, name), constants.X_OK);
      return !isIn(untrusted, folder) && !isIn(untrusted, join(folder, name));
    } catch {
      return false;
    }
  };
  const folder = foldersOf(env).find(holdsIt);
  return folder && join(folder, name);
}
