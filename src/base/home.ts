import { chmodSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where bugbuster keeps its own files. */
export function homePath(env: NodeJS.ProcessEnv): string {
  return resolve(env.BUGBUSTER_HOME || join(env.HOME || homedir(), '.bugbuster'));
}

/** Makes the home folder, private to its owner, and gives its real path. */
export function openHome(env: NodeJS.ProcessEnv): string {
  const home = homePath(env);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { mode } = statSync(home);
  if (mode & 0o077) chmodSync(home, mode & 0o700);
  return realpathSync.native(home);
}
