import * as z from 'zod/mini';
import type { Config } from '../../config/schema.ts';
import type { NetworkOptions } from '../../sandbox/network/filter.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import type { Tool } from '../tool.ts';

/** What the web tools are built from. They connect through the same filter as commands do. */
export interface WebContext {
  config: Pick<Config, 'web' | 'security'>;
  network: NetworkOptions;
  redactor: Redactor;
  env: NodeJS.ProcessEnv;
}

/** The page that was fetched last, so that its later parts need no request. */
export interface LastPage {
  url?: string;
  text?: string;
}

const fetchSchema = z.object({
  url: z.string().check(z.maxLength(4000)),
  offset: z.optional(z.number().check(z.gte(0))),
});
const searchSchema = z.object({ query: z.string().check(z.minLength(1), z.maxLength(400)) });

export function webFetchTool(context: WebContext): Tool<z.infer<typeof fetchSchema>> {
  const last: LastPage = {};
  return {
    name: 'web_fetch',
    description: 'Read a web page as Markdown',
    schema: fetchSchema,
    plan: async ({ url, offset = 0 }) => (await import('./fetch.ts')).planFetch(context, last, url, Math.floor(offset)),
  };
}

export function webSearchTool(context: WebContext): Tool<z.infer<typeof searchSchema>> {
  return {
    name: 'web_search',
    description: 'Search the web',
    schema: searchSchema,
    plan: async ({ query }) => (await import('./search.ts')).planSearch(context, query),
  };
}
