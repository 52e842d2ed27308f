import * as z from 'zod/mini';

/** Requests are POSTed below this path. Each is answered with server-sent events, of which the last ends it. */
export const NODE_PATH = '/node/v1';
export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
export const MAX_PROPOSALS = 8;

const upTo = (length: number) => z.string().check(z.maxLength(length));
const text = z.string();
const count = z.int().check(z.gte(0));
const window = z.int().check(z.gte(256), z.lte(100_000_000));
const calls = z.array(z.object({ id: upTo(200), name: upTo(200), arguments: text })).check(z.maxLength(1000));
const state = z.optional(z.object({ origin: upTo(500), items: z.array(z.unknown()) }));
const images = z.array(z.object({ mediaType: z.string().check(z.regex(/^image\/\w{1,20}$/)), base64: z.base64() }));

export const chatRequest = z.object({
  system: text,
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({ role: z.literal('user'), text, images: z.optional(images) }),
      z.object({ role: z.literal('assistant'), text, calls, state }),
      z.object({ role: z.literal('tool'), callId: text, name: text, text }),
    ]),
  ),
  tools: z.array(z.object({ name: text, description: text, parameters: z.record(text, z.unknown()) })),
  maxTokens: z.optional(count),
  temperature: z.optional(z.number()),
  seed: z.optional(z.int()),
  stop: z.optional(z.array(text)),
  prefill: z.optional(text),
});

export const questionRequest = z.object({ question: z.string().check(z.minLength(1), z.maxLength(8000)) });

/** What each request gives. */
export const answers = {
  hello: z.object({ questions: z.boolean() }),
  describe: z.object({
    model: z.string().check(z.regex(/^[ -~]{1,200}$/)),
    window,
    tools: z.optional(z.enum(['native', 'weak', 'none'])),
    images: z.optional(z.boolean()),
    continues: z.optional(z.boolean()),
  }),
  chat: z.object({
    text,
    calls,
    finish: z.enum(['stop', 'length']),
    usage: z.optional(z.object({ input: count, output: count, cached: z.optional(count) })),
    state,
  }),
  question: z.object({ answer: text }),
  proposals: z.object({ actions: z.array(upTo(100)).check(z.maxLength(MAX_PROPOSALS)) }),
};

export type RequestName = keyof typeof answers;
export type Answer<Name extends RequestName> = z.infer<(typeof answers)[Name]>;

export const nodeEvent = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'reasoning']), text }),
  z.object({ type: z.enum(['call', 'alive']) }),
  z.object({ type: z.literal('done'), answer: z.unknown() }),
  z.object({
    type: z.literal('failed'),
    message: text,
    fault: z.discriminatedUnion('kind', [
      z.object({ kind: z.enum(['unreachable', 'transient', 'fatal']) }),
      z.object({ kind: z.literal('overflow'), window: z.optional(window), promptTokens: z.optional(count) }),
    ]),
  }),
]);

export type NodeEvent = z.infer<typeof nodeEvent>;
export type NodeDelta = Exclude<NodeEvent, { type: 'done' | 'failed' }>;
export type NodeFault = Extract<NodeEvent, { type: 'failed' }>['fault'];
