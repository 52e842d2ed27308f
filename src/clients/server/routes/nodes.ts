import { Hono } from 'hono';
import * as z from 'zod/mini';
import type { Environment } from '../../../app/environment.ts';
import type { Nodes } from '../../../app/nodes/nodes.ts';
import { TRUST_LEVELS } from '../../../links/nodes/trust-store.ts';
import { bodyOf, type Call, type Env } from '../requests.ts';

const text = z.string().check(z.maxLength(300));
const trusting = z.strictObject({
  address: text,
  fingerprint: text,
  as: text,
  level: z.enum(TRUST_LEVELS),
  token: text,
});
const forgetting = z.strictObject({ name: text });

/** The user's trust in other machines. Each route gives the list as it then stands. */
export function nodesRoutes(environment: Environment): Hono<Env> {
  const listAfter = async (call: Call, work?: (nodes: Nodes) => unknown): Promise<Response> =>
    (await import('../../../app/nodes/nodes.ts')).withNodes(environment, async (nodes) => {
      await work?.(nodes);
      return call.json(nodes.list());
    });

  return new Hono<Env>()
    .get('/', (call) => listAfter(call))
    .post('/discover', (call) => listAfter(call, (nodes) => nodes.discover()))
    .post('/trust', async (call) => {
      const { address, token, ...request } = await bodyOf(call, trusting);
      // As with --fingerprint, to name the key and the level is the yes.
      const client = { confirm: async () => true, token: async () => token, onProgress() {} };
      const { signal } = call.req.raw;
      return listAfter(call, (nodes) => nodes.trust({ target: address, ...request }, { ...client, signal }));
    })
    .post('/forget', async (call) => {
      const { name } = await bodyOf(call, forgetting);
      return listAfter(call, (nodes) => nodes.forget(name));
    });
}
