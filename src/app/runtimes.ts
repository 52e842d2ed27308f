import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { type Detected, detect, RUNTIMES, runtimeNamed } from '../links/runtimes/detect.ts';
import type { Launch } from '../links/runtimes/runtime.ts';
import { type Environment, type Options, placesOf } from './environment.ts';

/** Another agent that may be given a task. */
export interface Guest {
  name: string;
  title: string;
  program: string;
  launch: Launch;
}

/** Another agent has its own tools for these, and need not ask before it uses them. */
const UNBOUND = ['read', 'write', 'edit', 'search', 'bash'];

/** The other agents that have a program or data on this machine. */
export function detectRuntimes(options: Options): Detected[] {
  const { env, root } = placesOf(options);
  return RUNTIMES.map((runtime) => detect(runtime, env, root)).filter(
    ({ program, folders }) => program !== undefined || folders.length > 0,
  );
}

/** Throws where the settings forbid a task for this agent, or could not be held to if it ran. */
export function admit({ config, env, project, home }: Environment, name: string): Guest {
  const runtime = runtimeNamed(name);
  const { title, launch } = runtime;
  const refusal = (why: string): UsageError => new UsageError(`${title} was given no task: ${why}`);
  if ('refusal' in launch) throw refusal(`${launch.refusal}. Use another agent, or bugbuster exec.`);
  if (!config.runtimes.allow_task_submission)
    throw refusal(
      `that is turned off. To allow it, set runtimes.allow_task_submission to true in ${home}/config.yaml.`,
    );
  if (config.security.profile === 'strict')
    throw refusal('it would run shell commands that a model wrote, which the strict profile forbids.');
  if (config.security.sandbox === 'container')
    throw refusal('with security.sandbox set to container, your keys and secret files would be in its reach.');
  const denied = UNBOUND.find((tool) => config.agent.permissions[tool] === 'deny');
  if (denied) throw refusal(`agent.permissions.${denied} is deny, and its own tools cannot be turned off.`);
  const { program } = detect(runtime, env, project.root);
  if (!program) throw refusal(`${name} is not on the PATH, outside the project. Install it, then try again.`);
  // A link on the way to its folder, as version managers make them, need not exist in the sandbox.
  return { name, title, program: join(realpathSync.native(dirname(program)), name), launch };
}
