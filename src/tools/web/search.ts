import { UsageError } from '../../base/errors.ts';
import { resolveVariables } from '../../config/variables.ts';
import { describeResults, searchRequest } from '../../links/web/search.ts';
import { formatAddress } from '../../protocol/hosts.ts';
import type { Plan } from '../tool.ts';
import { assertNoSecret, get, requestEffects, targetOf, timed } from './request.ts';
import type { WebContext } from './web-tools.ts';

export function planSearch(context: WebContext, query: string): Plan {
  const { config, redactor, env } = context;
  const engine = resolveVariables(config.web.search, 'web.search', env);
  redactor.add(engine.api_key);
  assertNoSecret(query, redactor);
  const request = searchRequest(engine, query);
  if (!request?.url.protocol.startsWith('http') || request.url.username)
    throw new UsageError('web.search.url must start with http:// or https://, and hold no login. Correct it.');
  const { url, headers } = request;
  const cut = (text: string, length: number): string => redactor.redactSlice(text, 0, length);
  return {
    summary: query,
    effects: requestEffects('web_search', url),
    detached: true,
    run: (permit) =>
      timed(context, permit.signal, async (signal) => {
        const answer = await get(context, url, [formatAddress(targetOf(url))], headers, signal);
        // A redirect would take the key to a place that the user did not name.
        if ('text' in answer && answer.status === 200)
          return { output: cut(describeResults(engine, answer.text, cut), permit.outputLimit) };
        const hint = engine.type === 'searxng' ? 'that the server offers the json format' : 'its key';
        const output = `The search engine answered ${answer.status}. The user should check web.search, and ${hint}.`;
        return { output, failed: true };
      }),
  };
}
