import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

/** What commands may use of this machine, beyond the system folders. */
export interface Toolchains {
  /** Read-only. */
  folders: string[];
  /** Readable, and writable in appearance only: the real ones stay unchanged. */
  caches: string[];
  /** Credential files inside those. */
  hidden: string[];
  env: Record<string, string>;
}

export function findToolchains(env: NodeJS.ProcessEnv, userHome: string): Toolchains {
  const onPath = (env.PATH ?? '').split(':').filter((folder) => isAbsolute(folder) && existsSync(folder));
  const folders = [...onPath, dirname(realpathSync(process.execPath))].flatMap((folder) => {
    const library = join(dirname(folder), 'lib');
    return basename(folder) === 'bin' && dirname(folder) !== userHome ? [folder, library] : [folder];
  });
  return { folders: [...new Set(folders)].filter(existsSync), caches: [], hidden: [], env: {} };
}
