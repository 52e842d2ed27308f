import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { UsageError } from '../../base/errors.ts';
import { findProgram } from '../../base/find-program.ts';
import { copilot } from './copilot.ts';
import { hermes } from './hermes.ts';
import { openclaw } from './openclaw.ts';
import { opencode } from './opencode.ts';
import type { Runtime } from './runtime.ts';

export const RUNTIMES: readonly Runtime[] = [hermes, openclaw, copilot, opencode];

export interface Detected {
  name: string;
  title: string;
  /** Its program on the PATH. */
  program?: string;
  /** Those of its data folders that exist. */
  folders: string[];
  /** Why it can take no task. */
  refusal?: string;
}

export function runtimeNamed(name: string): Runtime {
  const runtime = RUNTIMES.find((known) => known.name === name);
  if (runtime) return runtime;
  throw new UsageError(`There is no agent "${name}". Choose one of: ${RUNTIMES.map(({ name }) => name).join(', ')}.`);
}

export function foldersOf(runtime: Runtime, env: NodeJS.ProcessEnv): string[] {
  return runtime.folders(env.HOME || homedir(), env);
}

/** Looks only at names: nothing is run, and no file is opened. A program inside the project does not count. */
export function detect(runtime: Runtime, env: NodeJS.ProcessEnv, root: string): Detected {
  const { name, title, launch } = runtime;
  return {
    name,
    title,
    program: findProgram(name, env, [root]),
    folders: foldersOf(runtime, env).filter((folder) => existsSync(folder)),
    refusal: 'refusal' in launch ? launch.refusal : undefined,
  };
}
