import { accessSync, constants, existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

/**
 * Finds a program that bugbuster itself will run, outside the sandbox. PATH may name folders that a sandboxed
 * command can write to, such as `node_modules/.bin`, so those in `untrusted` are passed over.
 */
export function findProgram(
  name: string,
  env: NodeJS.ProcessEnv,
  untrusted: readonly string[] = [],
): string | undefined {
  const isUntrusted = (path: string): boolean => untrusted.some((folder) => path.startsWith(`${folder}/`));
  for (const folder of (env.PATH ?? '/usr/bin:/bin').split(':').filter(isAbsolute)) {
    const path = join(folder, name);
    if (isUntrusted(path) || !existsSync(path)) continue;
    try {
      accessSync(path, constants.X_OK);
    } catch {
      continue;
    }
    if (![join(realpathSync.native(folder), name), realpathSync.native(path)].some(isUntrusted)) return path;
  }
  return undefined;
}
