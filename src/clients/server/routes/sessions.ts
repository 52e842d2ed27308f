import { Hono } from 'hono';
import * as z from 'zod/mini';
import { conversationEvents, listConversations } from '../../../app/conversations.ts';
import type { Options } from '../../../app/environment.ts';
import { inert } from '../../../base/inert.ts';
import { MAX_ATTEMPTS } from '../../../protocol/commands.ts';
import { markdownOf } from '../../../protocol/markdown-export.ts';
import type { Desk } from '../desk.ts';
import { eventStream } from '../event-stream.ts';
import { bodyOf, type Call, type Env, queryOf, Refused, whole } from '../requests.ts';

const words = z.string().check(z.trim(), z.minLength(1));
const optionalText = z.optional(z.string());

const work = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('task'), prompt: words, readOnly: z.optional(z.boolean()) }),
  z.strictObject({
    type: z.literal('fix'),
    description: z.optional(words),
    test: z.optional(words),
    attempts: z.optional(z.int().check(z.gte(1), z.lte(MAX_ATTEMPTS))),
  }),
]);
export type Work = z.infer<typeof work>;

const answer = z.discriminatedUnion('allow', [
  z.strictObject({ allow: z.literal(true), scope: z.enum(['once', 'conversation', 'project']), typed: optionalText }),
  z.strictObject({ allow: z.literal(false), reason: optionalText }),
]);
const command = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('permission.answer'), id: z.string(), answer }),
  z.strictObject({ type: z.literal('question.answer'), id: z.string(), text: z.string() }),
  z.strictObject({ type: z.literal('steer'), text: words }),
  z.strictObject({ type: z.literal('interrupt') }),
]);

const listing = z.strictObject({ q: optionalText, offset: whole(0), limit: whole(1) });
const exporting = z.strictObject({ format: z.optional(z.enum(['markdown', 'jsonl'])) });
const undoing = z.strictObject({ turn: z.optional(z.int()), path: optionalText, all: z.optional(z.boolean()) });

export function sessionRoutes(desk: Desk, options: Options): Hono<Env> {
  const begin = async (call: Call, id?: string): Promise<Response> => {
    const body = await bodyOf(call, work);
    const session = await desk.begin(id, (open) => (body.type === 'task' ? open.run(body) : open.fix(body)));
    return call.json({ session }, 202);
  };

  return new Hono<Env>()
    .get('/', (call) => {
      const { q, offset = 0, limit = Number.POSITIVE_INFINITY } = queryOf(call, listing);
      return call.json(listConversations(options, q).slice(offset, offset + limit));
    })
    .post('/', (call) => begin(call))
    .post('/:id/turns', (call) => begin(call, call.req.param('id')))
    .get('/:id/events', (call) => eventStream(call, desk.channel(call.req.param('id'))))
    .post('/:id/commands', async (call) => {
      const body = await bodyOf(call, command);
      const channel = desk.channel(call.req.param('id'));
      if (!channel.open?.session.busy)
        throw new Refused(409, 'This conversation is not at work here. Start a turn instead.');
      if ('id' in body && !channel.feed.waiting.has(body.id)) throw new Refused(409, 'That has been answered already.');
      channel.open.session.send(body);
      return call.json({});
    })
    .get('/:id/export', (call) => {
      const { format } = queryOf(call, exporting);
      const { id } = desk.channel(call.req.param('id'));
      const events = [...conversationEvents(options, id)];
      if (format === 'jsonl') return call.text(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
      return call.text(`${inert(events.map(markdownOf).filter(Boolean).join('\n\n'))}\n`);
    })
    .get('/:id/turns', async (call) =>
      call.json(await desk.withSession(call.req.param('id'), ({ review }) => review.turns())),
    )
    .get('/:id/turns/:turn{[0-9]+}/diff', async (call) => {
      const { id, turn } = call.req.param();
      return call.json({ diff: await desk.withSession(id, ({ review }) => review.diff(Number(turn))) });
    })
    .post('/:id/undo', async (call) => {
      const body = await bodyOf(call, undoing);
      const rollback = await desk.withSession(call.req.param('id'), ({ review }) => review.undo(body));
      return call.json({ rollback: rollback ?? null });
    })
    .post('/:id/redo', async (call) => {
      const rollback = await desk.withSession(call.req.param('id'), ({ review }) => review.redo());
      return call.json({ rollback: rollback ?? null });
    });
}
