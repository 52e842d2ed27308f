import { spawnSync } from 'node:child_process';
import { findProgram } from './find-program.ts';

export interface GitOptions {
  cwd: string;
  input?: Uint8Array | string;
  env?: Record<string, string>;
}

/** Runs git outside the sandbox. Gives its output, or `undefined` where git is missing or fails. */
export type HostGit = (args: string[], options: GitOptions) => Buffer | undefined;

/** A repository's configuration can name programs. These settings keep git from starting them. */
const INERT = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.allow=never'];

export function hostGit(env: NodeJS.ProcessEnv, untrusted: readonly string[]): HostGit {
  return (args, options) => {
    const git = findProgram('git', env, untrusted);
    if (!git) return undefined;
    const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = env;
    const { status, stdout } = spawnSync(git, [...INERT.flatMap((setting) => ['-c', setting]), ...args], {
      cwd: options.cwd,
      input: options.input,
      env: {
        HOME,
        XDG_CONFIG_HOME,
        GIT_CONFIG_GLOBAL,
        GIT_OPTIONAL_LOCKS: '0',
        GIT_NO_LAZY_FETCH: '1',
        ...options.env,
      },
      maxBuffer: 1024 ** 3,
      timeout: 60_000,
    });
    return status === 0 ? stdout : undefined;
  };
}
