import type { FixContext } from '../context.ts';
import { ownCommand, type Ran } from '../own-calls.ts';
import type { TestCommand } from '../test-command.ts';
import type { Tree } from '../tree.ts';

/** Lint or build, with how it ended. */
export interface Check {
  name: string;
  command: TestCommand;
  ran: Ran;
}

const PROBLEM = /\b(?:error|warning|fail(?:ed|ure)?)\b|\.\w+[:(]\d+/i;

export async function runCheck(context: FixContext, tree: Tree, name: string, command: TestCommand): Promise<Check> {
  const own = { name, summary: command.shown, argv: command.argv, seconds: context.config.tools.test_timeout };
  const [ran] = await tree.leavingNoTrace(() => ownCommand(context, own));
  return { name, command, ran };
}

export const passes = ({ ran }: Check): boolean => ran.exitCode === 0 && !ran.timedOut;

/** A check that already failed is worse where it reports more problems. */
export function isWorse(before: Check, after: Check): boolean {
  const problems = ({ ran }: Check): number => ran.whole.split('\n').filter((line) => PROBLEM.test(line)).length;
  if (passes(after)) return false;
  return passes(before) || (after.ran.timedOut && !before.ran.timedOut) || problems(after) > problems(before);
}
