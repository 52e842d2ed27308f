import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { call } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { allowing, answer, SECRET } from './toy.ts';

/** The toy server over both HTTP transports. It also plays a proxy, by answering for any host itself. */
async function listen(intercept = (_request, _response) => false) {
  const seen = [];
  let events = null;
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, 'http://localhost').pathname;
    seen.push(request.headers.authorization);
    if (intercept(request, response)) return;
    if (path === '/sse') {
      events = response.writeHead(200, { 'content-type': 'text/event-stream' });
      return void events.write('event: endpoint\ndata: /messages\n\n');
    }
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const reply = answer(JSON.parse(await text(request)))?.replace('WHO', request.headers.authorization);
    if (reply && path === '/messages') events.write(`event: message\ndata: ${reply}\n\n`);
    if (reply && path === '/mcp') response.writeHead(200, { 'content-type': 'application/json' }).end(reply);
    else response.writeHead(202).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

async function echoThrough(entry, env = { CREDENTIAL_A: SECRET }) {
  const toy = { enabled: true, headers: { Authorization: `Bearer \${CREDENTIAL_A}` }, ...entry };
  const world = await createWorld({ env, config: { mcp: { servers: { toy } }, agent: allowing('toy__echo') } });
  return { world, ...(await world.exec([call('toy__echo', { text: 'WHO' })])) };
}

it.each([
  ['streamable-http', '/mcp'],
  ['sse', '/sse'],
])('sends its headers over %s, and redacts their values', async (type, path) => {
  const { url, seen } = await listen();
  const { outputs, world } = await echoThrough({ type, url: url + path });
  expect(outputs).toEqual(['echo got {"text":"[REDACTED]"}']);
  expect(new Set(seen)).toEqual(new Set([`Bearer ${SECRET}`]));
  expect(await world.audit('--external')).toEqual([]);
});

it('logs where the data goes when the server is not on this machine', async () => {
  const proxy = await listen();
  const { outputs, world, result } = await echoThrough(
    { url: 'http://tools.invalid/mcp' },
    { CREDENTIAL_A: SECRET, HTTP_PROXY: proxy.url },
  );
  expect(outputs[0]).toContain('echo got');
  expect(result.sentTo).toEqual(['tools.invalid']);
  expect((await world.audit('--external')).map(({ name }) => name)).toEqual(['mcp', 'toy__echo']);
});

it('follows no redirect to another server', async () => {
  const other = await listen();
  const { url } = await listen((_, response) => response.writeHead(307, { location: `${other.url}/mcp` }).end());
  const { outputs } = await echoThrough({ url: `${url}/mcp` });
  expect(outputs[0]).toMatch(/toy failed.*redirect/is);
  expect(other.seen).toEqual([]);
});

it('names a variable that is not set, and sends nothing', async () => {
  const { url, seen } = await listen();
  const { outputs } = await echoThrough({ url: `${url}/mcp` }, {});
  expect(outputs[0]).toContain('CREDENTIAL_A is not set');
  expect(seen).toEqual([]);
});
