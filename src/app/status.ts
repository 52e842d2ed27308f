import { rememberedChoice } from '../models/choice.ts';
import { CATALOG, type CatalogEntry, catalogEntry } from '../models/embedded/catalog.ts';
import { listModels } from '../models/embedded/model-store.ts';
import { providerNameFor } from '../models/route.ts';
import type { Environment } from './environment.ts';
import type { ModelChoice } from './model-choice.ts';
import { Session } from './session.ts';

export interface ModelStatus extends Partial<Pick<CatalogEntry, 'memoryBytes' | 'grade' | 'licence'>> {
  name: string;
  bytes: number;
  pulled: boolean;
}

export interface SandboxStatus {
  /** `container`: the user has declared the container around bugbuster to be the sandbox. */
  kind: 'bubblewrap' | 'seatbelt' | 'container' | 'none';
  problem?: string;
  /** Whether commands have the machine's own network. */
  openNetwork: boolean;
  allowedHosts: string[];
}

/** The catalog, then what was pulled from outside it. */
export function embeddedModels(home: string): ModelStatus[] {
  const pulled = listModels(home);
  return [
    ...CATALOG.map(({ name, downloadBytes, memoryBytes, grade, licence }) => {
      const stored = pulled.find((model) => model.name === name);
      return { name, bytes: stored?.bytes ?? downloadBytes, memoryBytes, grade, licence, pulled: stored !== undefined };
    }),
    ...pulled.filter(({ name }) => !catalogEntry(name)).map(({ name, bytes }) => ({ name, bytes, pulled: true })),
  ];
}

/** What a new conversation would use, as far as that is known without contacting it. */
export function chosenModel({ config, home }: Environment, model?: string): ModelChoice | undefined {
  const provider = providerNameFor({ config, home, model });
  if (provider === undefined) return undefined;
  const remembered = rememberedChoice(home);
  const entry = config.providers[provider] ?? (remembered?.name === provider ? remembered.entry : undefined);
  return { provider, model: model ?? entry?.model };
}

/** Finds out by starting the sandbox as a conversation would. */
export async function sandboxStatus(environment: Environment): Promise<SandboxStatus> {
  const { config } = environment;
  // A conversation needs a provider's name, though this one opens none.
  const session = new Session({ ...environment, config: { ...config, default_provider: 'embedded' } });
  const problem = await session.sandboxProblem().finally(() => session.close());
  const native = process.platform === 'darwin' ? 'seatbelt' : 'bubblewrap';
  const kind = problem ? 'none' : config.security.sandbox === 'container' ? 'container' : native;
  const openNetwork = kind !== native || config.security.allow_network;
  return { kind, problem, openNetwork, allowedHosts: config.security.allowed_hosts };
}
