import { spawnSync } from 'node:child_process';
import { Failure } from '../base/errors.ts';
import { findProgram, trustedPath } from '../base/find-program.ts';
import { engineFolder, installEngine as install, isEngineInstalled } from '../models/embedded/engine-install.ts';
import type { Action, ActionContext } from './action.ts';

/** The host that npm is set to download from. */
function registryHost(home: string, env: NodeJS.ProcessEnv): string {
  const npm = findProgram('npm', env);
  if (!npm)
    throw new Failure('The engine is installed with npm, which is not on the PATH. Install npm, then try again.');
  // With the prefix, no project's .npmrc has a say, just as in the install itself.
  const args = ['config', 'get', 'registry', '--global=false', '--prefix', home, '--no-update-notifier'];
  const { stdout } = spawnSync(npm, args, { cwd: home, env, encoding: 'utf8', timeout: 30_000 });
  // npm will not print a URL that holds a password.
  return URL.canParse(stdout) ? new URL(stdout).host : "npm's configured registry";
}

export function installEngine(context: ActionContext): Action {
  const { home } = context;
  // npm is found on the PATH, and finds its own Node there too.
  const env = { ...context.env, PATH: trustedPath(context.env, context.untrusted).join(':') };
  return {
    name: 'install-engine',
    level: 2,
    plan() {
      if (isEngineInstalled(home)) return undefined;
      const destination = registryHost(home, env);
      const description = `npm ci of a pinned lock, without install scripts, from ${destination} into ${engineFolder(home)}`;
      return {
        summary: 'Install the engine that runs models on this machine (node-llama-cpp)',
        destination,
        steps: [{ description, handler: (onProgress, signal) => install(home, onProgress, signal, env) }],
      };
    },
    check: () =>
      isEngineInstalled(home) ? undefined : `The engine is not in ${engineFolder(home)}. Run the command again.`,
  };
}
