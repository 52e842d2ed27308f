import type { Action } from '../../actions/action.ts';
import { Failure, messageOf } from '../../base/errors.ts';
import { type ActionClient, ActionGate, Declined } from '../../gate/action-gate.ts';
import { detect, foldersOf, RUNTIMES, runtimeNamed } from '../../links/runtimes/detect.ts';
import type { Runtime } from '../../links/runtimes/runtime.ts';
import { type Environment, loadEnvironment, type Options } from '../environment.ts';
import { withTrail } from '../own-trail.ts';
import { type Offer, type Offering, offerConversations, offerKeys, offerNotes } from './offers.ts';

export interface ImportClient extends ActionClient {
  say(text: string): void;
}

/** Keys come first, so that their values are known when the rest is redacted. */
const KINDS: Record<string, Offering> = { keys: offerKeys, notes: offerNotes, conversations: offerConversations };

const NEVER = `These cannot be carried over from any agent:
  grants      They were given under other rules. bugbuster asks for itself.
  schedules   bugbuster runs nothing by itself. Have cron run \`bugbuster exec\`.
  node lists  Trust in a node is tied to its key, and is given with \`bugbuster nodes trust\`.`;

function actionOf(kind: string, { title }: Runtime, { what, items }: Offer): Action {
  return {
    name: `import-${kind}`,
    level: 2,
    plan: () => (items.length > 0 ? { summary: `From ${title}, import ${what}`, steps: items } : undefined),
    async check() {
      for (const item of items) if (!(await item.hasArrived())) return `This did not arrive: ${item.description}`;
      return undefined;
    },
  };
}

function offerOf(offering: Offering, runtime: Runtime, environment: Environment): Offer {
  try {
    return offering(runtime.belongings(foldersOf(runtime, environment.env)), environment, runtime.name);
  } catch (error) {
    // A parser's words can quote the file, and so a key.
    const cause = error instanceof SyntaxError ? 'it is not valid JSON' : messageOf(error);
    throw error instanceof Failure ? error : new Failure(`Its file cannot be read (${cause}).`);
  }
}

/** Offers each kind of data of each agent on its own. Their files are only read. Gives whether nothing failed. */
export async function importFrom(options: Options, name: string | undefined, client: ImportClient): Promise<boolean> {
  const environment = loadEnvironment(options);
  const { env, project, redactor } = environment;
  const runtimes = (name === undefined ? RUNTIMES : [runtimeNamed(name)]).filter(
    (runtime) => detect(runtime, env, project.root).folders.length > 0,
  );
  let succeeded = true;
  const outcomeOf = async (gate: ActionGate, runtime: Runtime, kind: string, offering: Offering): Promise<string> => {
    try {
      const offer = offerOf(offering, runtime, environment);
      const done = await gate.run(actionOf(kind, runtime, offer), client);
      return `${done ? `${offer.items.length} imported` : 'nothing to import'}. ${offer.limits}`;
    } catch (error) {
      if (error instanceof Declined) return 'not imported.';
      if (!(error instanceof Failure)) throw error;
      succeeded = false;
      return `failed. ${redactor.redact(error.message)}`;
    }
  };
  await withTrail(environment, async (trail) => {
    const gate = new ActionGate(trail, env);
    for (const runtime of runtimes) {
      for (const [kind, offering] of Object.entries(KINDS))
        client.say(`${runtime.name} ${kind}: ${await outcomeOf(gate, runtime, kind, offering)}`.trim());
    }
  });
  client.say(runtimes.length > 0 ? NEVER : `No data of ${name ?? 'another agent'} was found.`);
  return succeeded;
}
