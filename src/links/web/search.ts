import * as z from 'zod/mini';
import { attempt, Refusal } from '../../base/errors.ts';
import type { Config } from '../../config/schema.ts';

type Engine = Config['web']['search'];

const BRAVE_URL = 'https://api.search.brave.com/res/v1/web/search';
const MAX_RESULTS = 10;
const MAX_TEXT = 400;

const words = z.nullish(z.string());
const results = z.array(z.object({ url: words, title: words, content: words, description: words }));
const ANSWERS = {
  searxng: z.pipe(
    z.object({ results }),
    z.transform((answer) => answer.results),
  ),
  brave: z.pipe(
    z.object({ web: z.nullish(z.object({ results })) }),
    z.transform(({ web }) => web?.results ?? []),
  ),
};

/** `undefined` where the engine's URL is none. */
export function searchRequest(
  { type, url: given, api_key: key }: Engine,
  query: string,
): { url: URL; headers: Record<string, string> } | undefined {
  const url = URL.parse(given || BRAVE_URL);
  if (!url) return undefined;
  url.searchParams.set('q', query);
  const headers = { accept: 'application/json' };
  if (type === 'brave') {
    url.searchParams.set('text_decorations', 'false');
    return { url, headers: { ...headers, 'x-subscription-token': key } };
  }
  url.pathname = url.pathname.replace(/(?:\/search)?\/?$/, '/search');
  url.searchParams.set('format', 'json');
  return { url, headers: key ? { ...headers, authorization: `Bearer ${key}` } : headers };
}

/** `cut` shortens a text without halving a secret. */
export function describeResults({ type }: Engine, json: string, cut: (text: string, length: number) => string): string {
  const answer = z.safeParse(
    ANSWERS[type],
    attempt(() => JSON.parse(json)),
  );
  if (!answer.success) throw new Refusal(`The answer is not that of ${type}. The user should check web.search.`);
  const entries = answer.data
    .slice(0, MAX_RESULTS)
    .map(({ url, title, content, description }) =>
      [cut(title ?? '', MAX_TEXT), url, cut(content ?? description ?? '', MAX_TEXT)].filter(Boolean).join('\n'),
    );
  return entries.join('\n\n') || 'No results.';
}
