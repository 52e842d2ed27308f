import { commandLine } from '../base/command-line.ts';
import { UsageError } from '../base/errors.ts';
import type { FixContext } from './context.ts';
import { ownCommand, type Ran } from './own-calls.ts';

/** In the sandbox, so that the repository's hooks are contained and `undo` takes the commit back. */
function git(context: FixContext, ...args: string[]): Promise<Ran> {
  const argv = ['git', ...args];
  const summary = commandLine(argv.slice(1, 4));
  const env = { GIT_LITERAL_PATHSPECS: '1' };
  return ownCommand(context, { name: 'git', summary, argv, env, seconds: context.config.tools.test_timeout });
}

/** Before any work is done, refuses a branch on which no commit could be made. */
export async function checkBranch(context: FixContext, branch: string): Promise<void> {
  const refuse = (why: string): UsageError => new UsageError(`--branch ${branch}: ${why}`);
  const succeeds = async (...args: string[]): Promise<boolean> => (await git(context, ...args)).exitCode === 0;
  if (!(await succeeds('rev-parse', '--git-dir')))
    throw refuse('this is not a git repository. Leave the option out, or use --patch-only.');
  if (branch.startsWith('-') || !(await succeeds('check-ref-format', '--branch', branch)))
    throw refuse('git does not allow that name. Choose another.');
  if ((await git(context, 'branch', '--list', branch)).whole.trim()) throw refuse('it exists already. Choose another.');
  if (!(await succeeds('var', 'GIT_COMMITTER_IDENT')))
    throw refuse('git does not know who you are. Set user.name and user.email with `git config`.');
}

/** Commits `paths`, and nothing else that is staged, on a new branch. Gives git's words where that fails. */
export async function commitOnBranch(
  context: FixContext,
  branch: string,
  paths: readonly string[],
  message: string,
): Promise<string | undefined> {
  const steps = [
    ['switch', '--create', branch],
    ['add', '--all', '--', ...paths],
    ['commit', '--quiet', '--cleanup=whitespace', '--message', message, '--', ...paths],
  ];
  for (const step of steps) {
    const { exitCode, output } = await git(context, ...step);
    if (exitCode !== 0) return output;
  }
  return undefined;
}
