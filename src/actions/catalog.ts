import { UsageError } from '../base/errors.ts';
import type { Action, ActionContext } from './action.ts';
import { clearCaches } from './clear-caches.ts';
import { installEngine } from './install-engine.ts';
import { installSandbox } from './install-sandbox.ts';
import { pruneUndo } from './prune-undo.ts';
import { pullModel } from './pull-model.ts';
import { removeModel } from './remove-model.ts';
import { restartOllama } from './restart-ollama.ts';

interface CatalogAction {
  description: string;
  /** The name of its one argument, where it takes one. */
  argument?: string;
  create(context: ActionContext, argument: string): Action;
}

/** Every change that bugbuster can make to the machine. */
export const ACTIONS: Readonly<Record<string, CatalogAction>> = {
  'install-sandbox': { description: 'install bubblewrap, and let it start', create: installSandbox },
  'install-engine': { description: 'install the engine that runs embedded models', create: installEngine },
  'pull-model': { description: 'download a model', argument: 'MODEL', create: pullModel },
  'remove-model': { description: 'delete a downloaded model', argument: 'MODEL', create: removeModel },
  'restart-ollama': { description: "restart Ollama's service", create: restartOllama },
  'clear-caches': { description: 'delete what bugbuster can work out again', create: clearCaches },
  'prune-undo': { description: 'forget all but the latest turn of each project', create: pruneUndo },
};

export function actionNamed(name: string, argument: string | undefined, context: ActionContext): Action {
  const entry = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
  if (!entry) throw new UsageError(`There is no action "${name}". Choose one of: ${Object.keys(ACTIONS).join(', ')}.`);
  if ((entry.argument === undefined) !== (argument === undefined))
    throw new UsageError(`${name} takes ${entry.argument ? `one argument, ${entry.argument}` : 'no argument'}.`);
  return entry.create(context, argument ?? '');
}
