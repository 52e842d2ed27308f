import type { Level } from '../protocol/effects.ts';
import type { Progress } from '../protocol/progress.ts';

/** A program that is run without a shell. */
export interface ProgramStep {
  argv: readonly [program: string, ...args: string[]];
  /** The next step is worth trying even where this one fails. */
  mayFail?: boolean;
}

/** Work that bugbuster does itself. */
export interface HandlerStep {
  description: string;
  handler(onProgress: (progress: Progress) => void, signal: AbortSignal): Promise<unknown> | unknown;
}

export type Step = ProgramStep | HandlerStep;

/** What an action would do on this machine, as it is now. */
export interface Plan {
  summary: string;
  steps: readonly Step[];
  /** Where it downloads from. */
  destination?: string;
  /** It changes the system, and not only bugbuster's own folder. */
  system?: boolean;
}

/** One change to the machine. Only the action gate calls these. */
export interface Action {
  name: string;
  level: Level;
  /** Changes nothing. Gives `undefined` where there is nothing to do, and throws where a precondition fails. */
  plan(): Plan | undefined;
  /** Looks at the result afresh, and says what is wrong with it, if anything. */
  check(): Promise<string | undefined> | string | undefined;
}

export interface ActionContext {
  home: string;
  env: NodeJS.ProcessEnv;
  /** Folders that a sandboxed command may have written to. No program is taken from them. */
  untrusted: readonly string[];
  /** Whether somebody is there to type a password. */
  attended: boolean;
}

/** A step as the user and the log see it. The preview is made from the step itself, so the two cannot differ. */
export function describeStep(step: Step): string {
  if ('handler' in step) return step.description;
  return step.argv.map((word) => (/^[\w./=:-]+$/.test(word) ? word : JSON.stringify(word))).join(' ');
}
