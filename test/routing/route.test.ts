import { describe, expect, onTestFinished, test } from 'vitest';
import { loadEnvironment } from '../../src/app/environment.ts';
import { Session } from '../../src/app/session.ts';
import { read, say } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { runIsolated } from './isolated.ts';
import {
  anotherModel,
  entryFor,
  ofType,
  ollamaRoutes,
  RELAYED,
  refuse,
  startServer,
  stoppedServer,
  variable,
} from './servers.ts';

/** The first of `providers` is the default, and the others are its fallbacks. */
function routeOf(providers, more = {}) {
  const [default_provider, ...fallback_providers] = Object.keys(providers);
  return { config: { default_provider, fallback_providers, providers, ...more } };
}

describe('choosing', () => {
  test('a well-known name implies its type, and a server with one model needs none named', async () => {
    const ollama = await startServer(ollamaRoutes({ 'only:latest': 1 }));
    const world = await createWorld({
      config: { default_provider: null, providers: { ollama: { base_url: ollama.origin } } },
    });
    expect(ofType(await world.exec([]), 'model.replied')).toMatchObject([
      { provider: 'ollama', model: 'only:latest', location: 'device' },
    ]);
    expect(await world.audit('--external')).toEqual([]);
  });

  test('a server with several models names them', async () => {
    const server = await startServer({ '/v1/models': { data: [{ id: 'first' }, { id: 'second' }] } });
    const run = await (await createWorld(routeOf({ local: { base_url: server.url } }))).exec([]);
    expect([run.code, server.prompts()]).toEqual([2, []]);
    expect(run.result.reason).toMatch(/first.*second/);
  });

  test.each([
    [{ default_provider: 'olama' }, 'Did you mean "ollama"?'],
    [{ fallback_providers: ['scriptd'] }, 'Did you mean "scripted"?'],
    [{ default_provider: null, providers: { ollama: {}, openai: {} } }, 'Set default_provider'],
  ])('%j is refused before anything is contacted', async (config, advice) => {
    const run = await runIsolated(await createWorld({ config }), ['exec', 'Go.']);
    expect(run).toMatchObject({ code: 2, connections: [], output: expect.stringContaining(advice) });
  });

  test('a conversation changes its model between turns, and keeps the old one where that fails', async () => {
    const other = await anotherModel();
    const world = await createWorld();
    const providers = {
      first: entryFor(world.model),
      other: entryFor(other),
      away: entryFor(other, { location: 'lan' }),
    };
    world.configure({ default_provider: 'first', providers, security: { device_only: true } });
    const session = new Session(
      loadEnvironment({ dir: world.project, env: { ...world.env, BUGBUSTER_HOME: world.home } }),
    );
    onTestFinished(() => session.close());
    await session.run({ prompt: 'One.' });
    await session.switchModel({ provider: 'other' });
    expect(await session.switchModel({ model: 'larger' })).toEqual({
      provider: 'other',
      model: 'larger',
      location: 'device',
    });
    await expect(session.switchModel({ provider: 'away' })).rejects.toThrow('device_only');
    await session.run({ prompt: 'Two.' });
    expect(other.requests.map(({ model }) => model)).toEqual(['larger']);
    expect(JSON.stringify(other.requests)).toContain('One.');
  });
});

describe('locations', () => {
  const throughProxy = (proxy) => ({ ports: { 3128: proxy }, env: { HTTP_PROXY: 'http://127.0.0.1:3128' } });

  test.each([
    ['192.168.77.5:8000', undefined, 'lan'],
    ['gpu.invalid', undefined, 'remote'],
    ['gpu.invalid', 'lan', 'lan'],
  ])('%s with location %s is %s, and the question about its model is logged too', async (host, stated, location) => {
    const proxy = await startServer();
    const world = await createWorld({ config: { provider: { base_url: `http://${host}/v1`, location: stated } } });
    const run = await runIsolated(world, ['exec', 'Go.'], throughProxy(proxy));
    expect(run).toMatchObject({ code: 0, output: expect.stringContaining(`(${location})`) });
    const row = { inference_location: location, destination: `${host} via 127.0.0.1:3128` };
    expect(await world.audit('--external')).toMatchObject(
      ['describe', 'started', 'ok'].map((result) => ({ ...row, result })),
    );
  });

  test('a proxy on the internet makes a server on the LAN remote', async () => {
    const world = await createWorld({
      config: { provider: { base_url: 'http://192.168.77.5/v1' }, agent: { max_retries: 0 } },
    });
    await runIsolated(world, ['exec', 'Go.'], { env: { HTTP_PROXY: 'http://proxy.invalid:3128' } });
    expect((await world.audit('--external'))[0].inference_location).toBe('remote');
  });

  test.each([
    ['device_only', { base_url: 'http://192.168.77.5/v1' }, { device_only: true }],
    ['strict profile', { base_url: 'http://gpu.invalid/v1' }, { profile: 'strict' }],
    ['device_only', { location: 'remote' }, { device_only: true }],
    ['device_only', { type: 'ollama', model: 'big:cloud' }, { device_only: true }],
    ['is not this machine', { base_url: 'http://gpu.invalid/v1', location: 'device' }, {}],
  ])('"%s" refuses %j before a connection is opened', async (why, provider, security) => {
    const run = await runIsolated(await createWorld({ config: { provider, security } }), ['exec', 'Go.']);
    expect(run).toMatchObject({ code: 2, connections: [], output: expect.stringContaining(why) });
  });

  test('a cloud model behind a local Ollama is remote, whatever its entry says', async () => {
    const ollama = await startServer(ollamaRoutes({ big: 1 }, RELAYED));
    const provider = { type: 'ollama', base_url: ollama.origin, model: 'big', location: 'device' };
    const world = await createWorld({ config: { provider } });
    const strict = await world.exec([], { args: ['--profile', 'strict'] });
    expect([strict.code, ollama.prompts()]).toEqual([2, []]);
    const run = await world.exec([]);
    expect(ofType(run, 'model.replied')[0].location).toBe('remote');
    expect(run.result.sentTo).toHaveLength(1);
  });
});

describe('fallbacks', () => {
  test('they are tried in order, with a notice, past those that are down or set up wrongly', async () => {
    const [down, second, third] = [await stoppedServer(), await anotherModel([read('a')]), await startServer()];
    const unset = entryFor(third, { api_key: variable('UNSET') });
    const route = routeOf({ down: entryFor(down), unset, second: entryFor(second), third: entryFor(third) });
    const run = await (await createWorld({ ...route, files: { a: 'A' } })).exec([]);
    expect(ofType(run, 'model.replied').map(({ provider }) => provider)).toEqual(['second', 'second']);
    expect(ofType(run, 'notice')).toMatchObject([
      { text: expect.stringMatching(/UNSET[\s\S]*Falling back to second/) },
    ]);
    expect(third.seen).toEqual([]);
  });

  test.each([
    ['takes over once the retries are spent', refuse(503, { 'retry-after': '0' }), 2, 1],
    ['is not used for a bad key', refuse(401), 1, 0],
  ])('one %s', async (_what, step, attempts, taken) => {
    const [first, second] = [await anotherModel([step, step, say('Too late.')]), await anotherModel()];
    const route = routeOf(
      { first: entryFor(first), second: entryFor(second, { location: 'remote' }) },
      { agent: { max_retries: 1 } },
    );
    await (await createWorld(route)).exec([]);
    expect([first.requests.length, second.requests.length]).toEqual([attempts, taken]);
  });

  test('a prompt that overflows is neither sent again nor to a fallback', async () => {
    const overflow = refuse(400, {}, 'request (9000 tokens) exceeds the available context size (8192 tokens)');
    const [first, second] = [await anotherModel(Array(9).fill(overflow)), await startServer()];
    await (await createWorld(routeOf({ first: entryFor(first), second: entryFor(second) }))).exec([]);
    const sent = first.requests.map((request) => JSON.stringify(request));
    expect(sent).toEqual([...new Set(sent)]);
    expect(sent).not.toHaveLength(0);
    expect(second.seen).toEqual([]);
  });

  test('one that is further away than its entry says gets no prompt', async () => {
    const ollama = await startServer(ollamaRoutes({ big: 1 }, RELAYED));
    const route = routeOf({ down: entryFor(await stoppedServer()), ollama: { base_url: ollama.origin, model: 'big' } });
    const run = await (await createWorld(route)).exec([]);
    expect([run.code, ollama.prompts()]).toEqual([1, []]);
    expect(run.result.reason).toContain('providers.ollama.location');
  });

  test.each([
    ['device_only forbids', { security: { device_only: true } }],
    ['is not listed as one', { fallback_providers: [] }],
  ])('a provider that %s is never contacted', async (_why, more) => {
    const away = await startServer();
    const route = routeOf(
      { down: entryFor(await stoppedServer()), away: entryFor(away, { location: 'remote' }) },
      more,
    );
    const run = await (await createWorld(route)).exec([]);
    expect([run.code, away.seen]).toEqual([1, []]);
  });
});
