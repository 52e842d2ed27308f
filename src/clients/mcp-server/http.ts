import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  parseJSONRPCMessage,
  type Server,
  WebStandardStreamableHTTPServerTransport as Streamable,
  type Transport,
} from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import * as z from 'zod/mini';
import { attempt } from '../../base/errors.ts';
import { bind, TIMEOUTS } from '../server/bind.ts';
import { ownOriginOnly, tokenRequired } from '../server/guards.ts';
import { bodyOf, type Call, type Env, Refused } from '../server/requests.ts';
import { EventStream } from './event-stream.ts';

export interface HttpOptions {
  port: number;
  token: string;
  maxBytes: number;
  newServer(): Server;
}

const HOST = '127.0.0.1';
/** Many callers leave without saying so. Past this many, the one that has been silent longest must begin anew. */
const MAX_SESSIONS = 64;
const NO_TOKEN = 'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN".';

/** Serves streamable HTTP at `/mcp` and SSE at `/sse`, on loopback only. */
export async function serveHttp({
  port,
  token,
  maxBytes,
  newServer,
}: HttpOptions): Promise<{ origin: string; close(): void }> {
  const http = createServer(TIMEOUTS);
  const bound = await bind(http, HOST, port, 'mcp_serve.port');
  const origin = `http://${HOST}:${bound}`;
  const sessions = new Map<string, Transport>();
  const modern = createMcpHandler(newServer, { legacy: 'reject', maxRequestBodySize: maxBytes });

  const keep = (id: string, transport: Transport): void => {
    sessions.delete(id);
    sessions.set(id, transport);
    if (sessions.size > MAX_SESSIONS) void sessions.values().next().value?.close();
  };
  const connect = async (transport: Transport): Promise<void> => {
    const server = newServer();
    server.onclose = () => void sessions.delete(transport.sessionId ?? '');
    await server.connect(transport);
  };
  const sessionOf = <Kind extends Transport>(id: string, kind: new (...args: never[]) => Kind): Kind => {
    const transport = sessions.get(id);
    if (!(transport instanceof kind)) throw new Refused(404, 'There is no such session. Connect again.');
    keep(id, transport);
    return transport;
  };

  const streamable = async (call: Call): Promise<Response> => {
    const request = call.req.raw;
    const parsedBody = request.method === 'POST' ? await bodyOf(call, z.unknown(), maxBytes) : undefined;
    const id = call.req.header('mcp-session-id');
    if (id) return sessionOf(id, Streamable).handleRequest(request, { parsedBody });
    if (!(await isLegacyRequest(request, parsedBody))) return modern.fetch(request, { parsedBody });
    if (!isInitializeRequest(parsedBody))
      throw new Refused(400, 'There is no Mcp-Session-Id header. Send initialize first.');
    const transport: Streamable = new Streamable({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (own) => keep(own, transport),
    });
    await connect(transport);
    return transport.handleRequest(request, { parsedBody });
  };

  const app = new Hono<Env>()
    .use(ownOriginOnly({ origins: [origin, `http://localhost:${bound}`] }), tokenRequired({ token, admit() {} }))
    .all('/mcp', streamable)
    .get('/sse', async () => {
      const stream = new EventStream();
      await connect(stream);
      keep(stream.sessionId, stream);
      return stream.response;
    })
    .post('/messages', async (call) => {
      const stream = sessionOf(call.req.query('sessionId') ?? '', EventStream);
      const body = await bodyOf(call, z.unknown(), maxBytes);
      const message = attempt(() => parseJSONRPCMessage(body));
      if (!message) throw new Refused(400, 'The body is not a JSON-RPC message.');
      stream.onmessage?.(message);
      return call.body(null, 202);
    })
    .notFound((call) => call.json({ error: 'MCP is served at /mcp, and over SSE at /sse.' }, 404))
    .onError((error, call) => {
      if (!(error instanceof Refused)) return call.json({ error: 'The request could not be handled.' }, 500);
      return call.json({ error: [401, 429].includes(error.status) ? NO_TOKEN : error.message }, error.status);
    });
  http.on('request', getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  return { origin, close: () => http.close().closeAllConnections() };
}
