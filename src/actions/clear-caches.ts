import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes } from '../base/byte-size.ts';
import { bytesUnder } from '../base/disk-usage.ts';
import { stopEngine } from '../models/embedded/embedded-wire.ts';
import { promptCacheFolder } from '../models/embedded/model-store.ts';
import type { Action, ActionContext, Step } from './action.ts';

/** Only bugbuster's own: those of npm, pip and the like are what lets commands build offline. */
export function cacheFolders(home: string): string[] {
  return [promptCacheFolder(home), join(home, 'model-facts'), join(home, 'cache')];
}

export function clearCaches({ home }: ActionContext): Action {
  const present = (): string[] => cacheFolders(home).filter((folder) => existsSync(folder));
  return {
    name: 'clear-caches',
    level: 2,
    plan() {
      const folders = present();
      if (folders.length === 0) return undefined;
      const steps = folders.map(
        (folder): Step => ({
          description: `delete ${folder}`,
          handler: () => rmSync(folder, { recursive: true, force: true }),
        }),
      );
      // A warm engine would write its saved prompts again.
      if (folders.includes(promptCacheFolder(home)))
        steps.unshift({
          description: 'stop the engine, once it is idle',
          handler: (_, stop) => stopEngine(home, stop),
        });
      const bytes = folders.reduce((sum, folder) => sum + bytesUnder(folder), 0);
      return { summary: `Clear bugbuster's caches (${formatBytes(bytes)}). They fill again with use`, steps };
    },
    check() {
      const [left] = present();
      return left && `${left} is still there. Close any other bugbuster, then try again.`;
    },
  };
}
