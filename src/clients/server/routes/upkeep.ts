import { Hono } from 'hono';
import { ACTIONS } from '../../../actions/catalog.ts';
import { diagnose } from '../../../app/doctor/doctor.ts';
import type { Options } from '../../../app/environment.ts';
import { detectRuntimes } from '../../../app/runtimes.ts';
import type { Env } from '../requests.ts';

export interface ListedAction {
  name: string;
  description: string;
  argument?: string;
}

export function upkeepRoutes(options: Options): Hono<Env> {
  const actions = Object.entries(ACTIONS).map(
    ([name, { description, argument }]): ListedAction => ({ name, description, argument }),
  );
  return (
    new Hono<Env>()
      .get('/actions', (call) => call.json(actions))
      .get('/runtimes', (call) => call.json(detectRuntimes(options)))
      // Not a GET: it starts programs, and asks providers that may be off this device.
      .post('/doctor', async (call) => call.json(await diagnose(options, call.req.raw.signal)))
  );
}
