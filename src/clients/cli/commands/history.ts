import type { Options } from '../../../app/environment.ts';
import { lastDiff, rollBack } from '../../../app/project-history.ts';
import type { Rollback } from '../../../workspace/undo/history.ts';
import { print } from '../output.ts';
import { inert, paintDiff, painterFor } from '../terminal-text.ts';

const MAX_LISTED = 40;

export async function diff(flags: Options): Promise<number> {
  const patch = await lastDiff(flags);
  if (patch === undefined) process.stderr.write('No turn has changed anything in this project.\n');
  else if (patch === '') process.stderr.write("The last turn changed only folders or git's own state.\n");
  // Anywhere but in a terminal, the patch must stay one that `git apply` takes.
  else print(process.stdout.isTTY ? paintDiff(patch, painterFor(process.stdout)) : patch);
  return 0;
}

export async function undo(flags: Options & { all?: boolean }): Promise<number> {
  print(describeRollback(await rollBack(flags, flags.all ? 'undo --all' : 'undo'), 'undo'));
  return 0;
}

export async function redo(flags: Options): Promise<number> {
  print(describeRollback(await rollBack(flags, 'redo'), 'redo'));
  return 0;
}

export function describeRollback(rollback: Rollback | undefined, verb: 'undo' | 'redo'): string {
  if (!rollback) return `There is nothing to ${verb} in this project.\n`;
  const { tasks, restored, git, lost, uncovered } = rollback;
  const lines = [
    ...tasks.map((task) => `${verb === 'undo' ? 'Undid' : 'Redid'}: ${task.split('\n')[0]}`),
    ...restored.slice(0, MAX_LISTED).map((path) => `  ${path}`),
    restored.length > MAX_LISTED && `  and ${restored.length - MAX_LISTED} more`,
    git && "  git's refs, index and stashes",
    lost.length > 0 && `Not restored, because there was no copy: ${lost.join(', ')}`,
    uncovered.length > 0 &&
      `Not covered, because their tools rebuild them: ${uncovered.slice(0, MAX_LISTED).join(', ')}`,
  ];
  return `${inert(lines.filter(Boolean).join('\n'))}\n`;
}
