import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Server } from 'node:net';
import { text } from 'node:stream/consumers';
import { attempt, messageOf } from '../../base/errors.ts';
import { decodeRequest, encodeReply, type RelayReply, type RelayRequest } from './chat-format.ts';

/** Agents choose their prompts and wire format by a model's name, so they get one that means nothing to them. */
export const RELAYED_MODEL = 'relayed';

const MAX_BODY_BYTES = 32 * 1024 * 1024;
const MAX_CONNECTIONS = 16;
const KEEP_ALIVE_MS = 20_000;

/** The agent is told of what it rejects with. The signal aborts when the agent hangs up. */
export type Ask = (request: RelayRequest, signal: AbortSignal) => Promise<RelayReply>;

function refuse(response: ServerResponse, status: number, message: string): void {
  const body = JSON.stringify({ error: { message, type: 'invalid_request_error' } });
  if (response.headersSent) response.end(`data: ${body}\n\n`);
  else response.writeHead(status, { 'content-type': 'application/json' }).end(body);
}

async function answer(incoming: IncomingMessage, response: ServerResponse, key: string, ask: Ask): Promise<void> {
  // On macOS the listener is on the machine's own loopback.
  if (incoming.headers.authorization !== `Bearer ${key}`) return refuse(response, 401, 'That is not the key.');
  if (incoming.method !== 'POST' || incoming.url !== '/v1/chat/completions')
    return refuse(response, 404, 'Only POST /v1/chat/completions is relayed.');
  if (!(Number(incoming.headers['content-length']) <= MAX_BODY_BYTES))
    return refuse(response, 413, 'A request must state its length, which is at most 32 MB.');
  const body = await text(incoming);
  const decoded = attempt(() => decodeRequest(body));
  if (!decoded) return refuse(response, 400, 'That is not a Chat Completions request.');

  const { request, stream } = decoded;
  const gone = new AbortController();
  response.once('close', () => gone.abort());
  const begin = (): ServerResponse =>
    response.headersSent ? response : response.writeHead(200, { 'content-type': 'text/event-stream' });
  // A local model may take longer over a prompt than the agent's HTTP client would wait.
  const timer = stream ? setInterval(() => begin().write(': waiting\n\n'), KEEP_ALIVE_MS) : undefined;
  const reply = await ask(request, gone.signal).finally(() => clearInterval(timer));
  const parts = encodeReply(reply, RELAYED_MODEL, stream).map((part) => JSON.stringify(part));
  if (stream) begin().end([...parts, '[DONE]'].map((part) => `data: ${part}\n\n`).join(''));
  else response.writeHead(200, { 'content-type': 'application/json' }).end(parts[0]);
}

/** Answers Chat Completions on a listener in the agent's sandbox. No byte is forwarded as it came. */
export function serveRelay(listener: Server, key: string, ask: Ask): void {
  const http = createServer((incoming, response) => {
    answer(incoming, response, key, ask).catch((error: unknown) => refuse(response, 400, messageOf(error)));
  });
  listener.maxConnections = MAX_CONNECTIONS;
  listener.on('connection', (socket) => http.emit('connection', socket));
}
