import { Refusal } from '../../base/errors.ts';
import { formatAddress, isAllowed } from '../../protocol/hosts.ts';
import { isPublic, literalAddresses } from '../../sandbox/network/addresses.ts';
import { characterBoundary } from '../../workspace/text/lines.ts';
import type { Permit, Plan, ToolResult } from '../tool.ts';
import { assertNoSecret, get, requestEffects, targetOf, timed } from './request.ts';
import type { LastPage, WebContext } from './web-tools.ts';

const MAX_REDIRECTS = 10;
const MAX_PART = 32_000;
const NOTE_ROOM = 100;
const ACCEPT = 'text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5';

export function planFetch(context: WebContext, last: LastPage, given: string, offset: number): Plan {
  const url = checkedUrl(context, given);
  const { text } = last;
  if (offset > 0 && last.url === url.href && text !== undefined) {
    return {
      summary: `${url.href} from ${offset}`,
      effects: [{ kind: 'declared', level: 0, why: 'reads on in a page that has been fetched' }],
      run: (permit) => ({ output: partOf(text, offset, permit) }),
    };
  }
  return {
    summary: url.href,
    effects: requestEffects('web_fetch', url),
    detached: true,
    run: (permit) =>
      timed(context, permit.signal, async (signal) => {
        const { output, failed } = await fetchPage(context, url, permit.hosts, signal);
        const whole = context.redactor.redact(output);
        if (!failed) Object.assign(last, { url: url.href, text: whole });
        return { output: partOf(whole, failed ? 0 : offset, permit), failed };
      }),
  };
}

/** The checks that no approval replaces, for the first URL and for each that a redirect names. */
function checkedUrl({ redactor, config }: WebContext, given: string, base?: URL): URL {
  const url = URL.parse(given, base?.href) ?? new URL('invalid:');
  const target = targetOf(url);
  for (const text of [given, url.href]) assertNoSecret(text, redactor);
  if (url.username || url.password) throw new Refusal('A URL may not hold a user name or a password.');
  const name = formatAddress(target);
  if (!literalAddresses(target.host).every(isPublic) && !isAllowed(name, config.security.allowed_hosts))
    throw new Refusal(`${name} is not a public address. Only naming it in security.allowed_hosts allows it.`);
  url.hash = '';
  return url;
}

async function fetchPage(
  context: WebContext,
  first: URL,
  approved: readonly string[],
  signal: AbortSignal,
): Promise<ToolResult> {
  const { security, web } = context.config;
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const name = formatAddress(targetOf(url));
    const hosts = security.allow_network ? [name] : approved;
    // Another host takes another call, so that the gate decides on it.
    if (!isAllowed(name, [...hosts, ...security.allowed_hosts]))
      return { output: `This redirects to ${url.href}, which was not fetched. Fetch it if you need it.`, failed: true };
    const answer = await get(context, url, hosts, { accept: ACCEPT }, signal);
    if ('location' in answer) {
      url = checkedUrl(context, answer.location, url);
      continue;
    }
    const text = answer.isHtml
      ? (await import('../../links/web/markdown.ts')).markdownOfPage(answer.text, url, web.timeout)
      : answer.text;
    const failed = answer.status >= 300;
    const notes = [redirects > 0 && `[Redirected to ${url.href}]`, failed && `[HTTP status ${answer.status}]`];
    return { output: [...notes, text || '[The page has no text.]'].filter(Boolean).join('\n'), failed };
  }
  return { output: `Stopped after ${MAX_REDIRECTS} redirects.`, failed: true };
}

function partOf(text: string, offset: number, { outputLimit }: Permit): string {
  if (offset >= text.length) return `[Nothing at offset=${offset}: the page has ${text.length} characters.]`;
  const limit = offset + Math.min(outputLimit, MAX_PART) - NOTE_ROOM;
  if (limit >= text.length) return text.slice(offset);
  const end = characterBoundary(text, limit);
  return `${text.slice(offset, end)}\n[${end} of ${text.length} characters. For more, fetch with offset=${end}.]`;
}
