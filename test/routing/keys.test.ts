import { expect, test } from 'vitest';
import { read } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { runIsolated } from './isolated.ts';
import { madeUpKey, ofType, startServer, variable } from './servers.ts';

const KEY = madeUpKey('key');
/** A session bus that does not exist. */
const noStore = (world) => ({ env: { DBUS_SESSION_BUS_ADDRESS: `unix:path=${world.base}/no-bus` } });

test('a key and a header from variables reach the server, with no warning', async () => {
  const server = await startServer();
  const provider = { base_url: server.url, api_key: variable('GATEWAY'), headers: { 'X-Team': variable('TEAM') } };
  const run = await (await createWorld({ config: { provider }, env: { GATEWAY: KEY, TEAM: 'red' } })).exec([]);
  expect(server.prompts()[0].headers).toMatchObject({ authorization: `Bearer ${KEY}`, 'x-team': 'red' });
  expect(ofType(run, 'notice')).toEqual([]);
});

test('keys and secret header values are redacted, also those of a provider that is not in use', async () => {
  const [header, other] = [madeUpKey('header'), madeUpKey('other')];
  const world = await createWorld({ files: { notes: `${KEY} ${header} ${other} bugbuster` }, env: { GATEWAY: other } });
  const headers = { 'X-Auth': `Bearer ${header}`, 'X-Title': 'bugbuster' };
  const scripted = { base_url: world.model.url, model: 'm', api_key: KEY, headers };
  world.configure({ providers: { scripted, unused: { api_key: variable('GATEWAY') } } });
  const run = await world.exec([read('notes')]);
  expect(run.outputs[0]).toContain('[REDACTED] [REDACTED] [REDACTED] bugbuster');
  expect(ofType(run, 'notice')).toMatchObject([
    { text: expect.stringMatching(/secret set scripted.*\$\{SCRIPTED_API_KEY\}/) },
  ]);
  expect(run.stdout + JSON.stringify([run.requests, await world.audit()])).not.toContain(KEY);
});

test('a hosted provider with no key says how to give one, and is not contacted', async () => {
  const world = await createWorld();
  const run = await runIsolated(world, ['exec', '--provider', 'anthropic', '--model', 'm', 'Go.'], noStore(world));
  expect(run).toMatchObject({
    code: 2,
    connections: [],
    output: expect.stringContaining('bugbuster secret set anthropic'),
  });
});

test.each([['set', 'openai'], ['list'], ['remove', 'openai']])(
  'with no credential store, secret %s fails and keeps nothing',
  async (...args) => {
    const world = await createWorld();
    const run = await world.run(['secret', ...args], { input: KEY, ...noStore(world) });
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('credential store cannot be used') });
    expect(world.sh(`grep -rl ${KEY} ${world.base} || true`)).toBe('');
  },
);

test.each([[KEY], [`--key=${KEY}`]])('a key on the command line is refused, and not repeated', async (argument) => {
  const world = await createWorld();
  const run = await world.run(['secret', 'set', 'openai', argument], noStore(world));
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("shell's history") });
  expect(run.stderr).not.toContain(KEY);
});
