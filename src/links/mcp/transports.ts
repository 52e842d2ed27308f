import type { IncomingMessage } from 'node:http';
import {
  type FetchLike,
  ReadBuffer,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Service } from '../../protocol/service.ts';

/** One HTTP request that follows no redirect. */
export type Send = (
  url: URL,
  options: { method?: string; headers?: Record<string, string>; body?: string; signal: AbortSignal },
) => Promise<IncomingMessage>;

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const TOO_LARGE = 'it sent more than 32 MB at once';
const NO_BODY = [204, 205, 304];

export function serviceTransport(service: Service): Transport {
  const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  const deliver = (): void => {
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // Many servers print other lines among their messages.
      }
    }
  };
  const transport: Transport = {
    async start() {
      service.stdout.on('data', (chunk: Buffer) => {
        try {
          buffer.append(chunk);
        } catch {
          transport.onerror?.(new Error(TOO_LARGE));
          return void service.stop();
        }
        deliver();
      });
      void service.ended.then(() => transport.onclose?.());
    },
    send: async (message) => void service.stdin.write(serializeMessage(message)),
    close: () => service.stop(),
  };
  return transport;
}

export function httpTransport(
  type: 'sse' | 'streamable-http',
  url: URL,
  headers: Record<string, string>,
  send: Send,
): Transport {
  const options = { requestInit: { headers }, fetch: fetchWithin(url.origin, send) };
  return type === 'sse' ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
}

/** Whatever a server points to, by a redirect or otherwise, the headers and the data go to its own origin only. */
function fetchWithin(origin: string, send: Send): FetchLike {
  return async (target, { method, headers, body, signal } = {}) => {
    const url = new URL(target);
    if (url.origin !== origin) throw new Error(`it points to ${url.origin}, which is another server`);
    const response = await send(url, {
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof body === 'string' ? body : undefined,
      signal: signal ?? new AbortController().signal,
    });
    const status = response.statusCode ?? 502;
    const fields = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    if (NO_BODY.includes(status)) response.resume();
    return new Response(NO_BODY.includes(status) ? null : bodyOf(response), { status, headers: fields });
  };
}

function bodyOf(response: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks: AsyncIterator<Buffer> = response[Symbol.asyncIterator]();
  const isEvents = response.headers['content-type']?.startsWith('text/event-stream');
  let pending = 0;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) return controller.close();
      // A stream of events may go on for ever, so there the limit is for one of them.
      pending = isEvents && (value.includes('\n\n') || value.includes('\n\r\n')) ? 0 : pending + value.length;
      if (pending <= MAX_MESSAGE_BYTES) return controller.enqueue(value);
      response.destroy();
      throw new Error(TOO_LARGE);
    },
    cancel: () => void response.destroy(),
  });
}
