import { Failure } from '../base/errors.ts';
import { findProgram } from '../base/find-program.ts';
import type { ActionContext, ProgramStep } from './action.ts';

/** The facts that decide how a system's programs are run. */
export interface Host {
  find(program: string): string | undefined;
  isRoot: boolean;
  attended: boolean;
}

export function hostOf({ env, untrusted, attended }: ActionContext): Host {
  return { find: (program) => findProgram(program, env, untrusted), isRoot: process.getuid?.() === 0, attended };
}

/** The steps, behind sudo where they need it. `doing` starts the sentence for a machine without sudo. */
export function asRoot(steps: ProgramStep[], { find, isRoot, attended }: Host, doing: string): ProgramStep[] {
  if (isRoot) return steps;
  const sudo = find('sudo');
  if (!sudo) {
    const commands = steps.map(({ argv }) => `  ${argv.join(' ')}`).join('\n');
    throw new Failure(`${doing} takes root, and sudo is not here. As root, run:\n${commands}`);
  }
  const prefix = [sudo, ...(attended ? [] : ['--non-interactive'])] as const;
  return steps.map((step) => ({ ...step, argv: [...prefix, ...step.argv] }));
}
