import type { ProviderEntry } from '../config/schema.ts';
import { trustedNodes } from '../links/nodes/trust-store.ts';
import { rememberedChoice } from '../models/choice.ts';
import type { Route } from '../models/model.ts';
import { providerNameFor, type RouteOptions, routeFor } from '../models/route.ts';
import type { Environment } from './environment.ts';

/** What `--provider` and `--model` would be. */
export interface ModelChoice {
  provider?: string;
  model?: string;
}

export function routeOf({ config, project, ...environment }: Environment, { provider, model }: ModelChoice): Route {
  const chosen = { ...config, default_provider: provider ?? config.default_provider };
  const { home } = environment;
  const nodeNamed: RouteOptions['nodeNamed'] = (name) => {
    const node = trustedNodes(home).find((one) => one.name === name);
    return node && (async (...args) => (await import('./nodes/node-model.ts')).openNodeModel(home, node, ...args));
  };
  return routeFor({ ...environment, config: chosen, untrusted: [project.root], model, nodeNamed });
}

/** Where there is no route, one that says why when it is first opened. */
export function routeOrFailure(environment: Environment, choice: ModelChoice): Route {
  try {
    return routeOf(environment, choice);
  } catch (error) {
    return [{ name: 'none', entry: {}, open: () => Promise.reject(error) }];
  }
}

/** Whether nothing says which model to use, so that somebody has to be asked: see `chooseFirstModel`. */
export function isFirstRun({ config, home }: Environment, { model }: ModelChoice): boolean {
  return providerNameFor({ config, home, model }) === undefined;
}

/** What the settings say of a provider, or else what the first run remembered of it. */
export function providerEntry(name: string, { config, home }: Environment): ProviderEntry {
  const remembered = rememberedChoice(home);
  return config.providers[name] ?? (remembered?.name === name ? remembered.entry : {});
}
