import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, call, say, write } from '../support/scripted-model.ts';
import { createWorld, until } from '../support/world.ts';
import { heldReply } from '../terminal/open.ts';
import { saveConversation, serve } from './served.ts';

const TASK = { type: 'task', prompt: 'Go.' };
const spoken = (events) => events.flatMap(({ type, text }) => (type === 'text.delta' ? [text] : [])).join('');

test('a request with no token, or a foreign Origin or Host, is refused with no effect', async () => {
  const world = await createWorld();
  const server = await serve(world);
  expect(server.run.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32,}\n$/);
  const refusals = [
    [{ authorization: '' }, 401],
    [{ authorization: `Bearer ${server.token}x` }, 401],
    [{ authorization: '', cookie: `token=${server.token}` }, 401],
    [{ origin: 'http://example.invalid' }, 403],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: `example.invalid:${server.port}` }, 403],
    [{ host: `127.0.0.1.example.invalid:${server.port}` }, 403],
  ];
  for (const [headers, status] of refusals) expect((await server.post('/sessions', TASK, headers)).status).toBe(status);
  for (const path of [`/api/sessions?token=${server.token}`, '/%61pi/sessions', '/x/../api/sessions', '/api/none'])
    expect((await server.send(path, { headers: { authorization: '' } })).status).toBe(401);
  expect((await server.send('/', { headers: { host: 'example.invalid' } })).status).toBe(403);
  expect((await server.send('/..%2fmain.cjs')).status).toBe(404);
  expect(await server.get('/sessions')).toEqual([]);
  expect(world.model.requests).toEqual([]);

  const { headers } = await server.send('/');
  expect(headers['content-security-policy']).toMatch(
    /default-src 'none'.*frame-ancestors 'none'.*trusted-types 'none'/,
  );
  expect(headers['content-security-policy']).not.toContain('unsafe');
});

test('wrong tokens and large or malformed bodies are turned away, and the user is still served', async () => {
  const world = await createWorld();
  const server = await serve(world);
  const statuses = [];
  for (let n = 0; n < 22; n++)
    statuses.push((await server.post('/sessions', TASK, { authorization: 'Bearer no' })).status);
  expect(statuses).toEqual([...Array(20).fill(401), 429, 429]);

  const large = { ...TASK, prompt: 'x'.repeat(1024 * 1024) };
  const alive = { connection: 'keep-alive' };
  expect((await server.post('/sessions', large, alive)).status).toBe(413);
  expect((await server.post('/sessions', large, { ...alive, 'transfer-encoding': 'chunked' })).status).toBe(413);
  expect((await server.send('/api/sessions', { method: 'POST', body: '{' })).status).toBe(400);
  expect((await server.post('/sessions', { ...TASK, prompt: ' ' })).json.error).toContain('prompt must not be empty');
  expect((await server.send('/api/audit?limit=9999')).status).toBe(400);
  expect((await server.send('/api/sessions/none/events')).status).toBe(404);
  expect(await server.get('/sessions')).toEqual([]);

  const second = await world.run(['serve', '--port', server.port]);
  expect([second.code, second.stderr]).toEqual([2, expect.stringContaining('--port 0')]);
});

test('a stream that drops again and again gets what one that never dropped gets', async () => {
  const world = await createWorld();
  const server = await serve(world);
  const reply = heldReply();
  world.model.play([bash('echo one; echo two'), reply.step]);
  const { session, stream: steady } = await server.task();
  const pieces = [];
  let lastId = '';
  for (let n = 0; n < 6; n++) {
    await reply.write(`unseen${n} `);
    const stream = await server.follow(session, { lastId });
    await reply.write(`seen${n} and `);
    await until(() => spoken(stream.events).includes(` seen${n} `));
    stream.close();
    pieces.push(...stream.events);
    lastId = stream.lastId;
  }
  await reply.write('no more.');
  await reply.end();
  const last = await server.follow(session, { lastId });
  await Promise.all([last.next('result'), steady.next('result')]);
  const fromReply = (events) => events.slice(events.findIndex(({ type }) => type === 'tool.finished'));
  expect(fromReply([...pieces, ...last.events])).toEqual(fromReply(steady.events));
  expect(spoken([...pieces, ...last.events])).toBe((await steady.next('model.replied', 2)).text);
  expect((await server.send(`/api/sessions/${session}/events`, { headers: { 'last-event-id': '999-1' } })).status).toBe(
    400,
  );
});

test('one conversation works at a time, and can be steered, asked in and interrupted', async () => {
  const world = await createWorld();
  const server = await serve(world);
  world.model.play([call('ask_user', { question: 'Which?' }), bash('sleep 60')]);
  const { session, stream } = await server.task();
  const command = (body) => server.post(`/sessions/${session}/commands`, body);
  const { id } = await stream.next('question.asked');
  expect((await server.get('/overview')).current).toEqual({ session, working: true, waiting: true });
  expect((await server.post('/sessions', TASK)).status).toBe(409);
  expect((await server.post(`/sessions/${session}/undo`, {})).status).toBe(409);
  await command({ type: 'steer', text: 'Use tabs.' });
  await command({ type: 'question.answer', id, text: 'Blue.' });
  await stream.next('tool.started', 2);
  expect((await command({ type: 'question.answer', id, text: 'Red.' })).status).toBe(409);
  expect(JSON.stringify(world.model.requests[1])).toMatch(/Blue\..*Use tabs\./);
  await command({ type: 'interrupt' });
  expect((await stream.next('result')).outcome).toBe('interrupted');

  server.run.child.kill('SIGTERM');
  expect((await server.run.done).code).toBe(0);
  expect(existsSync(join(world.home, 'sessions', `${session}.jsonl.lock`))).toBe(false);
});

test("another process's conversation can be followed without taking it, and then resumed", async () => {
  const world = await createWorld();
  saveConversation(world, 'earlier', [{ type: 'turn.started', turn: 1, task: 'First', time: new Date() }]);
  const server = await serve(world);
  const stream = await server.follow('earlier');
  await until(() => stream.states.length > 0);
  expect(stream.states).toEqual([{ working: false }]);
  expect((await world.exec([write('a', 'x')], { args: ['--session', 'earlier'] })).code).toBe(0);
  expect((await stream.next('result')).changed).toEqual(['a']);
  world.model.play([say('Again.')]);
  await server.post('/sessions/earlier/turns', TASK);
  await stream.next('result', 2);
  const saved = (await server.send('/api/sessions/earlier/export?format=jsonl')).text
    .trim()
    .split('\n')
    .map(JSON.parse);
  expect(stream.events.filter(({ type }) => !/^(?:model.started|text.delta)$/.test(type))).toEqual(saved);
});

test('commands can neither reach the server nor learn its token, from this process or another', async () => {
  const world = await createWorld({ config: { security: { allowed_hosts: ['localhost'] } } });
  const server = await serve(world);
  world.write({ 'serve.log': server.url });
  const steps = [
    bash(`curl -sS -m 5 ${server.origin}/`),
    bash(`curl -sS -m 5 --noproxy '' ${server.origin}/`),
    bash(`curl -sS -m 5 --noproxy '' --proxytunnel http://localhost:${server.port}/`),
    bash('env | grep -c bbweb; cat serve.log'),
  ];
  const other = await world.exec(steps);
  world.model.play(steps);
  const { stream } = await server.task(`See ${server.url}`);
  await stream.next('result');
  for (const events of [other.events, stream.events]) {
    const outputs = events.flatMap(({ type, output }) => (type === 'tool.finished' ? [output] : []));
    expect(outputs.join()).not.toContain('<html');
    expect(outputs[1]).toContain("bugbuster's own web app");
    expect(outputs[3]).toMatch(/^0\n.*#token=\[REDACTED\]/);
  }
  const rows = await world.audit();
  expect(rows.filter(({ name }) => name === 'network').map(({ result }) => result)).toEqual(Array(6).fill('refused'));
  expect(JSON.stringify([rows, other.requests, world.model.requests, stream.events])).not.toContain(server.token);
});

test('the audit log is filtered and paged', async () => {
  const world = await createWorld({ config: { provider: { location: 'remote' } } });
  await world.exec([write('a_b', 'x'), bash('echo hello')]);
  const server = await serve(world);
  const all = (await world.audit()).reverse();
  const first = await server.get('/audit?limit=5');
  const second = await server.get(`/audit?limit=500&before=${first.next}`);
  expect([...first.rows, ...second.rows]).toEqual(all);
  expect(second.next).toBeUndefined();
  const names = async (query) => [...new Set((await server.get(`/audit?${query}`)).rows.map(({ name }) => name))];
  expect(await names('kind=tool')).toEqual(['bash', 'write']);
  expect(await names('q=ECHO')).toEqual(['bash']);
  expect(await names('q=%25')).toEqual([]);
  expect(await names('external=true&level=2')).toEqual(['scripted']);
  expect(await server.get('/audit/external')).toMatchObject([{ kind: 'model', name: 'scripted' }]);
  expect(await server.get('/audit/verify')).toEqual({ intact: true, rows: all.length });
});
