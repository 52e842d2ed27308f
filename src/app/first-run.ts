import { formatBytes } from '../base/byte-size.ts';
import type { Proposal } from '../gate/action-gate.ts';
import type { AuditTrail } from '../gate/audit-trail.ts';
import { choicePath, type RememberedChoice, rememberChoice } from '../models/choice.ts';
import { catalogEntry } from '../models/embedded/catalog.ts';
import { isEngineInstalled } from '../models/embedded/engine-install.ts';
import { Hub } from '../models/embedded/hub.ts';
import { detectLocalServers, type LocalServer } from '../models/providers.ts';
import { Stop } from '../protocol/events.ts';
import type { Environment } from './environment.ts';
import type { Machine } from './machine.ts';
import { bestPulledModel, machineMemory, modelChoices, type SetupClient, setUpModel } from './model-setup.ts';
import { withTrail } from './own-trail.ts';

type ServedModel = LocalServer['models'][number];

const FOR_CODE = /code|devstral/i;
/** The rest is for the context, and for everything else that runs. */
const SHARE_OF_MEMORY = 0.7;

/**
 * Offers each server on this machine, then the embedded engine, until one gets a yes, and remembers that one.
 * Call it where `providerNameFor` gives nothing.
 */
export async function chooseFirstModel(
  environment: Environment,
  machine: Machine,
  client: SetupClient,
): Promise<RememberedChoice> {
  return withTrail(environment, (trail) => choose(environment, machine, client, trail));
}

async function choose(
  environment: Environment,
  machine: Machine,
  client: SetupClient,
  trail: AuditTrail,
): Promise<RememberedChoice> {
  const { home, env, project } = environment;
  const record = (name: string, approval: string, result: string, detail: string): void =>
    trail.record({ kind: 'action', name, risk_level: 0, approval, result, detail });
  const offer = async (summary: string, steps: string[]): Promise<boolean> => {
    const preview = [...steps, `Remember the choice in ${choicePath(home)}`];
    const agreed = await client.confirm({ action: 'choose-model', level: 2, summary, preview });
    client.signal.throwIfAborted();
    record('choose-model', agreed ? 'user' : 'none', agreed ? 'approved' : 'declined', summary);
    return agreed;
  };

  record('find-servers', 'auto', 'running', 'model servers on this machine');
  const recordProgram = (argv: readonly string[]): void => trail.recordProgram(argv);
  const servers = await detectLocalServers({ env, untrusted: [project.root], signal: client.signal, recordProgram });
  const choice = (await chooseServer(servers, offer)) ?? (await chooseEmbedded(environment, machine, client, offer));
  if (!choice) {
    const advice = `Pass --provider and --model, or name a server under providers in ${home}/config.yaml.`;
    throw new Stop('blocked', `No model was agreed to, so nothing was run. ${advice}`);
  }
  rememberChoice(home, choice);
  return choice;
}

type Offer = (summary: string, steps: string[]) => Promise<boolean>;

async function chooseServer(servers: readonly LocalServer[], offer: Offer): Promise<RememberedChoice | undefined> {
  for (const { name, entry, models } of servers) {
    const model = bestServedModel(models)?.name;
    if (model === undefined) continue;
    const where = `It runs on this machine${entry.base_url ? `, at ${entry.base_url}` : ''}`;
    if (await offer(`No model is chosen yet. Use ${model} from ${name}`, [where]))
      return { name, entry: { ...entry, model } };
  }
  return undefined;
}

/** One that fits in memory, then one that calls tools, then one made for code, then the largest. */
function bestServedModel(models: readonly ServedModel[]): ServedModel | undefined {
  const room = machineMemory() * SHARE_OF_MEMORY;
  const merit = ({ name, bytes = 0, tools }: ServedModel): number =>
    bytes > room ? -bytes / room : (tools === false ? 0 : 4) + (FOR_CODE.test(name) ? 2 : 0) + bytes / room;
  return [...models].sort((a, b) => merit(b) - merit(a))[0];
}

async function chooseEmbedded(
  { home, env }: Environment,
  machine: Machine,
  client: SetupClient,
  offer: Offer,
): Promise<RememberedChoice | undefined> {
  const pulled = bestPulledModel(home);
  const choices = pulled === undefined ? modelChoices() : [pulled];
  const [best = ''] = choices;
  const download = pulled === undefined ? catalogEntry(best) : undefined;
  const steps = [
    ...(isEngineInstalled(home) ? [] : ["Install the engine (node-llama-cpp) from npm's configured registry"]),
    ...(download
      ? [`Download it from ${new Hub(env).host} (${formatBytes(download.downloadBytes)}, ${download.licence})`]
      : []),
  ];
  if (!(await offer(`No model is chosen yet. Run ${best} on this machine`, steps))) return undefined;

  // The yes covers the engine and that model. Another model, where the hub refuses this one, takes its own.
  let refused = false;
  const model = await setUpModel(machine, choices, {
    ...client,
    confirm: async (proposal: Proposal) => !refused || client.confirm(proposal),
    onRefusal(reason) {
      refused = true;
      client.onRefusal(reason);
    },
  });
  return { name: 'embedded', entry: { type: 'embedded', model } };
}
