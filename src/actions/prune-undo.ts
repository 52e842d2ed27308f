import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes } from '../base/byte-size.ts';
import { bytesUnder } from '../base/disk-usage.ts';
import { ifExists } from '../base/errors.ts';
import { inspectStores, type StoreReport, withJournal } from '../workspace/undo/upkeep.ts';
import type { Action, ActionContext, HandlerStep } from './action.ts';

interface Pruning extends HandlerStep {
  isDone(): boolean;
}

function deletion(description: string, paths: readonly string[], isSafe = (): boolean => true): Pruning {
  return {
    description,
    handler() {
      for (const path of isSafe() ? paths : []) rmSync(path, { recursive: true, force: true });
    },
    isDone: () => !paths.some((path) => existsSync(path)),
  };
}

/** Each names what it deletes when it is planned, so that nothing goes that the preview did not show. */
function pruningsOf(home: string, { folder, root, olderTurns }: StoreReport): Pruning[] {
  if (!existsSync(root)) {
    const description = `delete the whole store of ${root}, which is gone or not mounted (${folder})`;
    return [deletion(description, [folder], () => !existsSync(root))];
  }
  const takenBack = join(folder, 'taken-back');
  const saved = (ifExists(() => readdirSync(takenBack)) ?? []).map((name) => join(takenBack, name));
  const forgetting: Pruning = {
    description: `forget ${olderTurns.length} older ${olderTurns.length === 1 ? 'turn' : 'turns'} of ${root}`,
    handler: () => withJournal(home, root, (journal) => journal.evict(olderTurns)),
    isDone: () => withJournal(home, root, (journal) => !journal.evictable().some((id) => olderTurns.includes(id))),
  };
  return [
    ...(olderTurns.length > 0 ? [forgetting] : []),
    ...saved.map((path) => deletion(`delete ${path}, which holds files that were taken back in ${root}`, [path])),
  ];
}

export function pruneUndo({ home }: ActionContext): Action {
  let steps: Pruning[] = [];
  return {
    name: 'prune-undo',
    level: 3,
    plan() {
      steps = inspectStores(home).flatMap((store) => pruningsOf(home, store));
      if (steps.length === 0) return undefined;
      const size = formatBytes(bytesUnder(join(home, 'undo')));
      return { summary: `Prune the undo store (${size} now). The latest turn of each project stays`, steps };
    },
    check() {
      const left = steps.find((step) => !step.isDone());
      return left && `This was not done: ${left.description}. Run the command again.`;
    },
  };
}
