import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import * as z from 'zod/mini';
import { formatBytes } from '../../base/byte-size.ts';
import { attempt } from '../../base/errors.ts';
import { describeIssue } from '../../base/schema-issues.ts';

export type Env = { Bindings: HttpBindings };
export type Call = Context<Env>;

/** A request that will not be served. The message is for the user. */
export class Refused extends Error {
  readonly status: ContentfulStatusCode;

  constructor(status: ContentfulStatusCode, message: string) {
    super(message);
    this.status = status;
  }
}

const MAX_BODY = 1024 * 1024;

/** A whole number in a query string. */
export function whole(least: number, most: number = Number.MAX_SAFE_INTEGER) {
  return z.optional(z.pipe(z.coerce.number(), z.int().check(z.gte(least), z.lte(most))));
}

function checked<Schema extends z.ZodMiniType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, 3).map((issue) => describeIssue(schema, issue));
  throw new Refused(400, `The request is not valid: ${problems.join(' ')}`);
}

export function queryOf<Schema extends z.ZodMiniType>(call: Call, schema: Schema): z.output<Schema> {
  return checked(schema, call.req.query());
}

/** No body counts as `{}`. */
export async function bodyOf<Schema extends z.ZodMiniType>(
  call: Call,
  schema: Schema,
  maxBytes: number = MAX_BODY,
): Promise<z.output<Schema>> {
  const tooLarge = (): Refused =>
    new Refused(413, `A request may hold ${formatBytes(maxBytes)} at most. Put longer text in a file of the project.`);
  if (Number(call.req.header('content-length')) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of call.env.incoming.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  const value: unknown = bytes === 0 ? {} : attempt(() => JSON.parse(Buffer.concat(chunks).toString()));
  if (value === undefined) throw new Refused(400, 'The body is not JSON.');
  return checked(schema, value);
}
