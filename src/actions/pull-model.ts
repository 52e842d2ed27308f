import { formatBytes } from '../base/byte-size.ts';
import { catalogEntry } from '../models/embedded/catalog.ts';
import { Hub } from '../models/embedded/hub.ts';
import { findPulledModel, repoFolder } from '../models/embedded/model-store.ts';
import { hubModelNamed, pullModel as pull } from '../models/embedded/pull.ts';
import type { Action, ActionContext } from './action.ts';

export function pullModel({ home, env }: ActionContext, name: string): Action {
  // Before anything else is installed for its sake, a name must be one that could be pulled.
  const { repo } = hubModelNamed(name);
  return {
    name: 'pull-model',
    level: 2,
    plan() {
      if (findPulledModel(home, name) !== undefined) return undefined;
      const entry = catalogEntry(name);
      const { host } = new Hub(env);
      return {
        summary: `Download the model ${name}${entry ? ` (${formatBytes(entry.downloadBytes)}, ${entry.licence})` : ''}`,
        destination: host,
        steps: [
          {
            description: `${repo} from ${host} into ${repoFolder(home, repo)}`,
            handler: (onProgress, signal) => pull(home, name, onProgress, signal, env),
          },
        ],
      };
    },
    // A file gets its final name only once it has the hub's hash.
    check: () =>
      findPulledModel(home, name) === undefined
        ? `${name} is not in ${repoFolder(home, repo)} after its download. Run the command again.`
        : undefined,
  };
}
