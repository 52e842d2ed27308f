import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';

/** One request for a chat completion. */
export interface Exchange {
  request: unknown;
  reply: string;
  /** The prompt's tokens, cached or not. A reply that was cut off does not say. */
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  seconds: number;
}

export interface Relay {
  url: string;
  /** Ends the requests that are still open, and gives all of them. */
  close(): Promise<Exchange[]>;
}

interface Said {
  content?: string | null;
  tool_calls?: unknown[];
}

interface Chunk {
  choices?: { delta?: Said; message?: Said }[];
  usage?: { prompt_tokens: number; completion_tokens: number; prompt_tokens_details?: { cached_tokens?: number } };
}

function count(exchange: Exchange, data: string): void {
  if (!data.startsWith('{')) return;
  const { choices, usage } = JSON.parse(data) as Chunk;
  const said = choices?.[0]?.delta ?? choices?.[0]?.message;
  const text = said?.tool_calls ? JSON.stringify(said.tool_calls) : said?.content;
  exchange.reply += text ?? '';
  // Until the server gives its count, each piece is taken for one token.
  if (text) exchange.outputTokens++;
  if (!usage) return;
  exchange.inputTokens = usage.prompt_tokens;
  exchange.cachedTokens = usage.prompt_tokens_details?.cached_tokens ?? 0;
  exchange.outputTokens = usage.completion_tokens;
}

async function watch(answer: IncomingMessage, exchange: Exchange): Promise<void> {
  const isStream = answer.headers['content-type']?.includes('event-stream');
  const parser = createParser({ onEvent: ({ data }) => count(exchange, data) });
  let whole = '';
  answer.setEncoding('utf8').on('data', (text: string) => {
    if (isStream) parser.feed(text);
    else whole += text;
  });
  await once(answer, 'end');
  count(exchange, whole);
}

/** Passes requests on to a Chat Completions server. The only change is that each stream is asked for its usage. */
export async function startRelay(server: URL): Promise<Relay> {
  const exchanges: Exchange[] = [];
  const open: Promise<unknown>[] = [];

  async function forward(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { method, url: path = '/' } = incoming;
    const body = method === 'POST' ? ((await json(incoming)) as Record<string, unknown>) : undefined;
    const exchange = { request: body, reply: '', inputTokens: 0, cachedTokens: 0, outputTokens: 0, seconds: 0 };
    if (path.endsWith('/chat/completions')) exchanges.push(exchange);
    const began = performance.now();
    const onward = request(server, { method, path, headers: { 'content-type': 'application/json' }, agent: false });
    onward.on('error', () => outgoing.destroy());
    const closed = once(outgoing, 'close').then(() => {
      exchange.seconds = (performance.now() - began) / 1000;
      // The server must not go on writing for an agent that has left.
      onward.destroy();
    });
    open.push(closed);
    onward.end(JSON.stringify(body?.stream ? { ...body, stream_options: { include_usage: true } } : body));
    const [answer] = (await once(onward, 'response')) as [IncomingMessage];
    outgoing.writeHead(answer.statusCode ?? 502, { 'content-type': answer.headers['content-type'] ?? 'text/plain' });
    answer.pipe(outgoing);
    await watch(answer, exchange);
  }

  const relay = createServer((incoming, outgoing) => forward(incoming, outgoing).catch(() => outgoing.destroy()));
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(relay.address() as AddressInfo).port}`,
    async close() {
      relay.close();
      relay.closeAllConnections();
      await Promise.all(open);
      return exchanges;
    },
  };
}
