import { existsSync } from 'node:fs';
import { stopEngine } from '../models/embedded/embedded-wire.ts';
import { findPulledModel, removeModel as remove } from '../models/embedded/model-store.ts';
import type { Action, ActionContext } from './action.ts';

export function removeModel({ home }: ActionContext, name: string): Action {
  const path = findPulledModel(home, name);
  return {
    name: 'remove-model',
    level: 2,
    plan: () => ({
      summary: `Remove the model ${name}`,
      steps: [
        // A warm engine keeps the file open, and with it the disk space.
        { description: 'stop the engine, once it is idle', handler: (_onProgress, signal) => stopEngine(home, signal) },
        { description: `delete ${path ?? 'its unfinished download'}`, handler: () => remove(home, name) },
      ],
    }),
    check: () => (path !== undefined && existsSync(path) ? `${path} is still there. Delete it by hand.` : undefined),
  };
}
