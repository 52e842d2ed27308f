import { Hono } from 'hono';
import * as z from 'zod/mini';
import { version } from '../../../../package.json';
import type { Environment, Options } from '../../../app/environment.ts';
import { chooseFirstModel } from '../../../app/first-run.ts';
import type { ModelChoice } from '../../../app/model-choice.ts';
import { machineMemory, modelChoices, setUpModel } from '../../../app/model-setup.ts';
import { rememberedAnswers, revokeAnswer } from '../../../app/remembered-answers.ts';
import { settingsInForce } from '../../../app/settings.ts';
import { chosenModel, embeddedModels, type ModelStatus, sandboxStatus } from '../../../app/status.ts';
import type { WebAccess } from '../../../app/web-access.ts';
import { type Desk, isWorking } from '../desk.ts';
import { bodyOf, type Env, Refused } from '../requests.ts';
import type { SetupJob } from '../setup-job.ts';

export interface Overview {
  version: string;
  project: string;
  /** Absent until one is chosen. */
  model?: ModelChoice;
  /** The conversation that is at work, or else the terminal's, or else the last that worked here. */
  current?: { session: string; working: boolean; waiting: boolean };
}

export interface Models {
  memory: number;
  recommended?: string;
  models: ModelStatus[];
}

const setup = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('choose') }),
  z.strictObject({ type: z.literal('pull'), model: z.string() }),
  z.strictObject({ type: z.literal('answer'), id: z.string(), allow: z.boolean(), typed: z.optional(z.string()) }),
  z.strictObject({
    type: z.literal('action'),
    name: z.string(),
    argument: z.optional(z.string()),
    place: z.optional(z.enum(['doctor', 'actions'])),
  }),
  z.strictObject({ type: z.literal('cancel') }),
]);
export type SetupCommand = z.infer<typeof setup>;

const revoking = z.strictObject({ key: z.string(), session: z.optional(z.string()) });

export function statusRoutes(
  environment: Environment & Pick<WebAccess, 'trail'>,
  options: Options,
  desk: Desk,
  job: SetupJob,
): Hono<Env> {
  const overview = (): Overview => {
    const channel = desk.current;
    const working = channel !== undefined && isWorking(channel);
    const current = channel && { session: channel.id, working, waiting: working && channel.feed.waiting.size > 0 };
    return { version, project: environment.project.root, model: chosenModel(environment, options.model), current };
  };

  const obey = async (command: SetupCommand): Promise<void> => {
    switch (command.type) {
      case 'choose':
        if (overview().model) throw new Refused(409, 'A model is chosen already. The configuration can name another.');
        return job.start(async (machine, client) => {
          const { name, entry } = await chooseFirstModel(environment, machine, client);
          return `${entry.model} (${name}) is chosen.`;
        });
      case 'pull':
        return job.start(async (machine, client) => {
          const model = await setUpModel(machine, modelChoices(command.model), client);
          return `${model} is ready. Use it with: bugbuster serve --provider embedded --model ${model}`;
        });
      case 'action':
        return job.start(async (machine, client) => {
          const changed = await machine.run(command.name, command.argument, client);
          return `${command.name}: ${changed ? 'done, and checked' : 'nothing to do'}.`;
        }, command.place ?? 'actions');
      case 'answer':
        return job.answer(command.id, command.allow, command.typed);
      case 'cancel':
        return job.cancel();
    }
  };

  return new Hono<Env>()
    .get('/overview', (call) => call.json(overview()))
    .get('/settings', (call) => call.json(settingsInForce(environment)))
    .get('/sandbox', async (call) => call.json(await sandboxStatus(environment)))
    .get('/models', (call) => {
      const models = embeddedModels(environment.home);
      return call.json({ memory: machineMemory(), recommended: modelChoices()[0], models } satisfies Models);
    })
    .get('/setup', (call) => call.json(job.state))
    .post('/setup', async (call) => {
      await obey(await bodyOf(call, setup));
      return call.json(job.state);
    })
    .get('/approvals', (call) => call.json(rememberedAnswers(environment)))
    .post('/approvals/revoke', async (call) => {
      if (!revokeAnswer(environment, await bodyOf(call, revoking)))
        throw new Refused(404, 'No such answer is remembered. It may have been revoked already.');
      return call.json({});
    });
}
