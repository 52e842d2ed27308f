import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { sse, startScriptedModel } from '../support/scripted-model.ts';

export const SSE = { 'content-type': 'text/event-stream' };
export const piece = (delta, finish_reason = null) => sse({ choices: [{ index: 0, delta, finish_reason }] });
export const ending = (usage = undefined) =>
  piece({}, 'stop') + (usage ? sse({ choices: [], usage }) : '') + sse('[DONE]');

/** Steps of a script that answer by themselves. */
export const refuse =
  (status, headers = {}, message = 'Try later.') =>
  (_body, response) =>
    void response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error: { message } }));
export const drop = (words) => (_body, response) =>
  void response.writeHead(200, SSE).write(piece({ content: words }), () => response.destroy());
export const silence = () => undefined;
/** Writes `chunk` for as long as the client listens. */
export const forEver = (chunk) => (_body, response) => {
  const timer = setInterval(() => response.write(chunk), 20);
  response.writeHead(200, SSE).on('close', () => clearInterval(timer));
};

export const ofType = ({ events }, type) => events.filter((event) => event.type === type);
export const entryFor = ({ url }, more = {}) => ({
  type: 'openai_compat',
  base_url: url,
  model: 'm',
  context_window: 32768,
  ...more,
});
/** A reference to a variable, as a configuration file spells it. */
export const variable = (name) => `\${${name}}`;
export const madeUpKey = (label) => ['made', 'up', label, '7f3a9c41d2e8'].join('-');

export async function anotherModel(steps = []) {
  const model = await startScriptedModel(steps);
  onTestFinished(() => model.close());
  return model;
}

/** A loopback server that notes every request. `routes` gives the answer by path; any chat is answered with "Done." */
export async function startServer(routes = {}) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost');
    seen.push({ path: pathname, headers: request.headers, body: await text(request) });
    if (pathname in routes)
      response.writeHead(200, { 'content-type': 'application/json' }).end(`${JSON.stringify(routes[pathname])}\n`);
    else if (pathname.endsWith('/chat/completions'))
      response.writeHead(200, SSE).end(piece({ content: 'Done.' }) + ending());
    else response.writeHead(404).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  const origin = `http://127.0.0.1:${port}`;
  return {
    port,
    origin,
    url: `${origin}/v1`,
    seen,
    routes,
    close,
    prompts: () => seen.filter(({ path }) => /\/chat(?:\/completions)?$/.test(path)),
  };
}

/** An address at which nothing listens any more. */
export async function stoppedServer() {
  const server = await startServer();
  server.close();
  return server;
}

export function ollamaRoutes(models, show = {}) {
  return {
    '/api/version': { version: '0.12.0' },
    '/api/tags': { models: Object.entries(models).map(([name, size]) => ({ name, model: name, size, details: {} })) },
    '/v1/models': { data: Object.keys(models).map((id) => ({ id })) },
    '/api/show': {
      capabilities: ['completion', 'tools'],
      model_info: { 'general.architecture': 'llama', 'llama.context_length': 32768 },
      ...show,
    },
    '/api/chat': { message: { role: 'assistant', content: 'Done.' }, done: true, done_reason: 'stop' },
  };
}

export const RELAYED = { remote_host: 'https://cloud.invalid:443', remote_model: 'big' };
