import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { openServer } from '../../src/models/providers.ts';
import { say } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { FORMATS } from './mock-formats.ts';

export const never = new AbortController().signal;

/**
 * A loopback server of one type, which plays `steps`. Beyond a reply, a step may be `{status, message, headers}`,
 * `{...reply, whole: true}` for an answer that is not streamed, `{...reply, end: 'dropped' | 'early'}`, or a function
 * of the response.
 */
export async function mockServer(type, steps = [], routes = FORMATS[type].routes) {
  const format = FORMATS[type];
  const issued = new Map();
  const mock = { steps: [...steps], requests: [], paths: [], refusals: [], connections: 0 };
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const path = request.url.split('?')[0];
    const answer = (status, value, headers) =>
      void response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify(value, null, 1));
    mock.paths.push(path);
    mock.headers = request.headers;
    if (path !== format.path) {
      const route = typeof routes[path] === 'function' ? routes[path](JSON.parse(raw)) : routes[path];
      return route ? answer(200, route) : answer(404, format.error('not found'));
    }
    const body = JSON.parse(raw);
    mock.requests.push(body);
    const refusal = format.refusal(body, issued);
    if (refusal) {
      mock.refusals.push(refusal);
      return answer(400, format.error(refusal));
    }
    const step = mock.steps.shift() ?? say('Done.');
    if (typeof step === 'function') return step(response, body);
    if (step.status) return answer(step.status, format.error(step.message), step.headers);
    if (step.whole) return answer(200, format.whole(step, mock.requests.length, body, issued));
    const chunks = format.stream(step, mock.requests.length, body, issued);
    const sent = (step.end ? chunks.slice(0, -1) : chunks).join('');
    return step.end === 'dropped' ? response.write(sent, () => response.destroy()) : response.end(sent);
  });
  server.on('connection', () => mock.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  mock.close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(mock.close);
  mock.origin = `http://127.0.0.1:${server.address().port}`;
  mock.entry = { type, base_url: mock.origin + format.base, model: 'm' };
  return mock;
}

/** The built binary, set up to use a mock. */
export async function worldWith(type, steps, { provider, routes, settings, ...options } = {}) {
  const mock = await mockServer(type, steps, routes);
  const world = await createWorld({
    ...options,
    config: { ...settings, provider: { ...mock.entry, context_window: undefined, ...provider } },
  });
  return { mock, world, exec: (more) => world.exec([], more) };
}

export const TOOLS = ['read', 'write', 'bash'].map((name) => ({
  name,
  description: name,
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, content: { type: 'string' }, limit: { type: 'integer' } },
  },
}));

/** A wire by itself. `ask` gives the reply, with the text and reasoning that were shown on the way. */
export async function wireTo(mock, entry = {}, env = {}) {
  const { wire } = await openServer(
    mock.entry.type,
    { ...mock.entry, ...entry },
    { env, untrusted: [], signal: never, recordProgram() {} },
  );
  async function ask(request = {}, signal = never) {
    const shown = { text: '', reasoning: '' };
    const onDelta = ({ type, text }) => {
      if (text) shown[type] += text;
    };
    const whole = { system: 'Be brief.', messages: [{ role: 'user', text: 'Go.' }], tools: TOOLS, ...request };
    return { ...(await wire.stream(whole, onDelta, signal, () => {})), shown };
  }
  return { ask, describe: () => wire.describe(never), fault: (request) => ask(request).catch((error) => error) };
}
