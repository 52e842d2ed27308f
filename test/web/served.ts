import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { onTestFinished } from 'vitest';
import { until, writeFiles } from '../support/world.ts';

/** Starts `bugbuster serve` on a free port. */
export async function serve(world, args = [], options = {}) {
  const run = world.start(['serve', '--port', '0', ...args], options);
  await until(() => run.stdout.endsWith('\n') || run.child.exitCode !== null);
  if (!run.stdout) throw new Error(run.stderr);
  return { run, ...clientOf(run.stdout.trim()) };
}

export function clientOf(url) {
  const { origin, port, hash } = new URL(url);
  const token = hash.replace('#token=', '');
  const open = async (path, { method = 'GET', headers = {}, body = undefined } = {}) => {
    const all = Object.entries({ authorization: `Bearer ${token}`, ...headers }).filter(([, value]) => value);
    const outgoing = request(origin, { path, method, headers: Object.fromEntries(all), agent: false });
    const [response] = await once(outgoing.on('error', () => {}).end(body), 'response');
    return response.on('error', () => {});
  };
  const send = async (path, options = {}) => {
    const response = await open(path, options);
    const body = await text(response);
    const json = /json/.test(response.headers['content-type']) ? JSON.parse(body) : undefined;
    return { status: response.statusCode, headers: response.headers, text: body, json };
  };
  const post = (path, body, headers = {}) =>
    send(`/api${path}`, { method: 'POST', body: JSON.stringify(body), headers });

  /** Follows a conversation. A `stalled` client reads nothing until `resume`. */
  async function follow(session, { lastId = '', stalled = false } = {}) {
    const response = await open(`/api/sessions/${session}/events`, { headers: { 'last-event-id': lastId } });
    onTestFinished(() => void response.destroy());
    const stream = {
      events: [],
      lastId,
      states: [],
      close: () => response.destroy(),
      resume: () => response.setEncoding('utf8').on('data', (chunk) => response.destroyed || parser.feed(chunk)),
      /** Waits for the `count`th event of a type. */
      async next(type, count = 1) {
        const find = () => stream.events.filter((event) => event.type === type)[count - 1];
        await until(find);
        return find();
      },
    };
    const parser = createParser({
      onEvent({ id, event, data }) {
        (event === 'state' ? stream.states : stream.events).push(JSON.parse(data));
        stream.lastId = id ?? stream.lastId;
      },
    });
    if (!stalled) stream.resume();
    return stream;
  }

  /** Begins a task in a new conversation, and follows it. */
  async function task(prompt = 'Do the task.') {
    const { session } = (await post('/sessions', { type: 'task', prompt })).json;
    return { session, stream: await follow(session) };
  }

  const get = async (path) => (await send(`/api${path}`)).json;
  return { url, origin, port, token, send, get, post, follow, task };
}

/** Saves a conversation as an earlier process would have. */
export function saveConversation(world, session, events) {
  const header = { type: 'session.started', version: 1, session, project: world.project, time: new Date() };
  const lines = [header, ...events].map((event) => `${JSON.stringify(event)}\n`);
  writeFiles(join(world.home, 'sessions'), { [`${session}.jsonl`]: lines.join('') });
}
