import { accessSync, constants, existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isInside } from './is-inside.ts';

const isIn = (folders: readonly string[], path: string): boolean =>
  folders.some((folder) => [path, realpathSync.native(path)].some((form) => isInside(folder, form)));

/** The PATH may name folders that a sandboxed command can write to, such as `node_modules/.bin`. These are the rest. */
export function trustedPath(env: NodeJS.ProcessEnv, untrusted: readonly string[]): string[] {
  const folders = (env.PATH ?? '/usr/bin:/bin').split(':');
  return folders.filter((folder) => isAbsolute(folder) && existsSync(folder) && !isIn(untrusted, folder));
}

/** Finds a program that bugbuster itself will run, outside the sandbox. None is taken from `untrusted` folders. */
export function findProgram(
  name: string,
  env: NodeJS.ProcessEnv,
  untrusted: readonly string[] = [],
): string | undefined {
  const isUsable = (path: string): boolean => {
    try {
      accessSync(path, constants.X_OK);
      return !isIn(untrusted, path);
    } catch {
      return false;
    }
  };
  return trustedPath(env, untrusted)
    .map((folder) => join(folder, name))
    .find(isUsable);
}
