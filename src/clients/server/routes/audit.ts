import { Hono } from 'hono';
import * as z from 'zod/mini';
import type { AuditReader } from '../../../app/audit-reader.ts';
import { type Env, queryOf, whole } from '../requests.ts';

const DEFAULT_PAGE = 100;
const MAX_PAGE = 500;

const filter = z.strictObject({
  kind: z.optional(z.enum(['model', 'tool', 'permission', 'action'])),
  level: whole(0, 3),
  external: z.optional(z.stringbool()),
  workspace: z.optional(z.string()),
  session: z.optional(z.string()),
  q: z.optional(z.string()),
  before: whole(1),
  limit: whole(1, MAX_PAGE),
});

export function auditRoutes(audit: AuditReader): Hono<Env> {
  return new Hono<Env>()
    .get('/', (call) => {
      const { q, limit = DEFAULT_PAGE, ...rest } = queryOf(call, filter);
      return call.json(audit.page({ ...rest, search: q }, limit));
    })
    .get('/verify', async (call) => call.json(await audit.verify()))
    .get('/external', (call) => call.json(audit.outflows()));
}
