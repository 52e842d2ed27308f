import { Hono } from 'hono';
import { streamSSE } from 'hono/streaming';
import type { Environment } from '../../../app/environment.ts';
import { endingOf } from '../../../app/failure.ts';
import type { Asker, OwnNode, Share } from '../../../app/nodes/own-node.ts';
import {
  chatRequest,
  MAX_REQUEST_BYTES,
  NODE_PATH,
  type NodeEvent,
  questionRequest,
} from '../../../links/nodes/messages.ts';
import { ModelError } from '../../../models/wire.ts';
import { bodyOf, type Call, type Env, Refused } from '../requests.ts';

const ALIVE_MS = 10_000;

type Work = (asker: Asker, send: (event: NodeEvent) => void) => Promise<unknown> | unknown;

/** What other machines may ask of this one. These take the node's tokens alone, and those open nothing else. */
export function ownNodeRoutes({ redactor }: Environment, node: OwnNode): Hono<Env> {
  const shareOf = (call: Call, needed?: Share): Share => {
    const share = node.shareOf(call.req.header('authorization')?.replace(/^Bearer /i, '') ?? '');
    if (!share) throw new Refused(401, 'The node token is missing or wrong.');
    if (needed && share !== needed) throw new Refused(403, 'This token opens the model, and not the project.');
    return share;
  };

  const answer = (call: Call, work: Work): Response =>
    streamSSE(call, async (stream) => {
      const { incoming, outgoing } = call.env;
      const gone = new AbortController();
      outgoing.once('close', () => gone.abort());
      if (incoming.socket.destroyed) gone.abort();
      const send = (event: NodeEvent): Promise<unknown> => stream.write(`data: ${JSON.stringify(event)}\n\n`);
      const alive = setInterval(() => send({ type: 'alive' }), ALIVE_MS);
      try {
        const asker = { address: incoming.socket.remoteAddress ?? '', signal: gone.signal };
        await send({ type: 'done', answer: await work(asker, send) });
      } catch (error) {
        const fault = error instanceof ModelError ? error.fault : { kind: 'fatal' as const };
        await send({ type: 'failed', message: redactor.redact(endingOf(error).reason), fault });
      } finally {
        clearInterval(alive);
      }
    });

  const routes = new Hono<Env>()
    .use((call, next) => {
      call.header('connection', 'close');
      shareOf(call);
      return next();
    })
    .post('/hello', (call) => answer(call, (asker) => node.hello(asker, shareOf(call))))
    .post('/describe', (call) => answer(call, (asker) => node.describe(asker)))
    .post('/proposals', (call) => answer(call, (asker) => node.proposals(asker)))
    .post('/chat', async (call) => {
      const request = await bodyOf(call, chatRequest, MAX_REQUEST_BYTES);
      return answer(call, (asker, send) => node.chat(asker, request, send));
    })
    .post('/question', async (call) => {
      shareOf(call, 'project');
      const { question } = await bodyOf(call, questionRequest);
      return answer(call, (asker) => node.question(asker, question));
    });
  return new Hono<Env>().route(NODE_PATH, routes);
}
