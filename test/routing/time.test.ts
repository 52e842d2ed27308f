import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { say } from '../support/scripted-model.ts';
import { createWorld, until } from '../support/world.ts';
import { drop, ending, forEver, ofType, piece, refuse, SSE, silence, stoppedServer } from './servers.ts';

const modelRows = async (world) =>
  (await world.audit()).filter(({ kind }) => kind === 'model').map(({ result }) => result);

describe('retries', () => {
  test('a 429 is waited out, with Retry-After as seconds or a date, and each attempt is logged', async () => {
    const world = await createWorld();
    const dated = refuse(429, { 'retry-after': new Date(0).toUTCString() });
    const run = await world.exec([refuse(429, { 'retry-after': '1' }), dated, say('Through.')]);
    expect(run.result.outcome).toBe('done');
    expect(ofType(run, 'model.waiting').filter(({ retry }) => retry)).toMatchObject([
      { retry: 1, seconds: 1, reason: expect.stringContaining('429') },
      { retry: 2, seconds: 0 },
    ]);
    expect(await modelRows(world)).toEqual(['started', 'failed', 'started', 'failed', 'started', 'ok']);
  });

  test('429 for ever ends at the bound, and the conversation can be resumed', async () => {
    const world = await createWorld({ config: { agent: { max_retries: 2 } } });
    const run = await world.exec(Array(9).fill(refuse(429, { 'retry-after': '0' })), { prompt: 'The first task.' });
    expect([run.code, run.requests.length]).toEqual([1, 3]);
    expect(run.result.reason).toContain('agent.max_retries');
    const resumed = await world.exec([say('Back.')], { args: ['--continue'] });
    expect(resumed.code).toBe(0);
    expect(JSON.stringify(resumed.requests)).toContain('The first task.');
  });

  test('a wait of a day is reported, and not sat through', async () => {
    const run = await (await createWorld()).exec([refuse(429, { 'retry-after': '86400' })]);
    expect([run.code, run.requests.length]).toEqual([1, 1]);
    expect(run.result.reason).toContain('1440 minutes');
  });

  test('a dropped stream is withdrawn, and is no part of the conversation', async () => {
    const world = await createWorld();
    const run = await world.exec([drop('Half a thou'), say('Whole.')]);
    const types = run.events
      .map(({ type }) => type)
      .filter((type) => /^(?:text|model\.(?:withdrawn|replied))/.test(type));
    expect(types).toEqual(['text.delta', 'model.withdrawn', 'text.delta', 'model.replied']);
    expect(ofType(run, 'model.replied')[0].text).toBe('Whole.');
    expect(run.requests[1]).toEqual(run.requests[0]);
  });

  test('a bad request is not sent again', async () => {
    const run = await (await createWorld()).exec([refuse(400, {}, 'No such thing.')]);
    expect([run.code, run.requests.length]).toEqual([1, 1]);
  });

  test('a server on this machine that is down fails at once, with its address', async () => {
    const { url, origin } = await stoppedServer();
    const run = await (await createWorld({ config: { provider: { base_url: url } } })).exec([]);
    expect(run.code).toBe(1);
    expect(run.result.reason).toContain(origin);
    expect(ofType(run, 'model.waiting').filter(({ retry }) => retry)).toEqual([]);
  });
});

test.each([
  ['a retry', refuse(429, { 'retry-after': '500' }), 'model.waiting'],
  ['the first byte', silence, 'model.started'],
  ['the end of a reply', forEver(piece({ reasoning_content: '' })), 'model.started'],
])('Ctrl-C ends the wait for %s', async (_what, step, event) => {
  const world = await createWorld();
  world.model.play([step]);
  const run = world.start(['exec', '--json', 'Go.']);
  await until(() => run.stdout.includes(event) && world.model.requests.length > 0);
  run.child.kill('SIGINT');
  expect((await run.done).code).toBe(130);
  expect(world.model.requests).toHaveLength(1);
});

describe('timeouts', () => {
  test('a slow first byte is no idle stream: it succeeds, and shows that it is waiting', async () => {
    const world = await createWorld({ config: { agent: { idle_timeout: 0.5 } } });
    const run = await world.exec([() => sleep(3600, say('At last.'))]);
    expect([run.code, run.requests.length]).toEqual([0, 1]);
    expect(ofType(run, 'model.waiting')[0].reason).toBe('Waiting for scripted');
  });

  const stall = (_body, response) => void response.writeHead(200, SSE).write(piece({ content: 'So far ' }));
  let count = 0;
  const talk = (_body, response) => {
    const timer = setInterval(() => response.write(piece({ content: `${count++} ` })), 50);
    response.writeHead(200, SSE).on('close', () => clearInterval(timer));
  };
  test.each([
    ['thinking_timeout', 'no byte comes', silence, 2],
    ['thinking_timeout', 'events come without a token', forEver(piece({})), 2],
    ['idle_timeout', 'a stream stalls', stall, 2],
    ['request_timeout', 'tokens never end', talk, 1],
  ])('%s runs out when %s', async (setting, _when, step, attempts) => {
    const run = await (await createWorld({ config: { agent: { [setting]: 0.8 } } })).exec([step, step, step]);
    expect([run.code, run.requests.length]).toEqual([1, attempts]);
    expect(run.result.reason).toContain(`agent.${setting}`);
  });

  test.each([
    ['idle_timeout', 'events without a token', {}],
    ['thinking_timeout', 'reasoning tokens', { reasoning_content: 'Hm' }],
  ])('%s starts anew with %s', async (setting, _what, delta) => {
    const slowly = async (_body, response) => {
      response.writeHead(200, SSE);
      for (let sent = 0; sent < 10; sent++, await sleep(200)) response.write(piece(delta));
      response.end(piece({ content: 'Done.' }) + ending());
    };
    const run = await (await createWorld({ config: { agent: { [setting]: 1.5 } } })).exec([slowly]);
    expect([run.code, run.requests.length]).toEqual([0, 1]);
  });
});
