import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attended, yes } from '../support/attended.ts';
import { bash, say } from '../support/scripted-model.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';
import { tcpServer, webServer } from './listeners.ts';

test('npm install is one question, and runs in the sandbox without the login', async () => {
  const world = await createWorld({ files: { 'package.json': '{"name":"app","version":"1.0.0"}' } });
  const postinstall = 'cat ~/.npmrc > seen; env >> seen; touch ~/escaped';
  const manifest = { name: 'tiny', version: '1.0.0', scripts: { postinstall } };
  writeFiles(world.base, { 'package/package.json': JSON.stringify(manifest), 'package/index.js': 'exports.n = 42' });
  world.sh('tar czf tiny.tgz package', world.base);
  const registry = await webServer(({ url, headers }, response) => {
    if (url.endsWith('.tgz')) return response.end(readFileSync(join(world.base, 'tiny.tgz')));
    const versions = { '1.0.0': { ...manifest, dist: { tarball: `http://${headers.host}/tiny.tgz` } } };
    response.end(JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions }));
  });
  const token = ['made', 'up', 'registry', 'token'].join('-');
  const host = `localhost:${registry.port}`;
  writeFiles(world.userHome, { '.npmrc': `registry=http://${host}/\n//${host}/:_authToken=${token}\n` });

  const { asked, outputs } = await attended(
    world,
    [bash('npm install tiny --no-audit', { timeout: 50 }), bash(`node -p "require('tiny').n"`)],
    [yes()],
  );
  expect(asked).toMatchObject([{ level: 2, reasons: [expect.stringContaining(`install packages from ${host}`)] }]);
  expect(outputs[1]).toBe('42');
  expect(JSON.stringify(registry.requests.map(({ headers }) => headers))).not.toContain(token);
  expect(world.read('node_modules/tiny/seen')).not.toContain(token);
  expect(world.sh('ls -A ~')).not.toContain('escaped');
  expect((await world.audit()).find(({ name }) => name === 'network')).toMatchObject({
    detail: host,
    approval: 'user',
  });
});

test('an approval ends with its command, and so do its connections', async () => {
  const database = await tcpServer((socket) => socket.on('end', () => socket.end()).write('ready\n'));
  const world = await createWorld();
  const firstLine = `head -1 < /dev/tcp/127.0.0.1/${database.port}`;
  const { asked, outputs } = await attended(
    world,
    [
      bash(`BUGBUSTER_HOSTS=localhost:${database.port}; ${firstLine}`),
      bash(firstLine),
      () => until(() => database.open.size === 0).then(() => say('Done.')),
    ],
    [yes()],
  );
  expect(asked).toHaveLength(1);
  expect(outputs[0]).toBe('ready');
  expect(outputs[1]).toContain(`BUGBUSTER_HOSTS=localhost:${database.port};`);
  expect(database.connections).toBe(1);
});

test('an approval does not serve a background job, which goes on afterwards', async () => {
  const web = await webServer();
  const world = await createWorld();
  const url = `http://localhost:${web.port}`;
  const { outputs } = await attended(
    world,
    [
      bash(`while :; do curl -s ${url}/job; touch tried; done`, { background: true }),
      bash('until [ -e tried ]; do sleep 0.01; done'),
      bash(`BUGBUSTER_HOSTS=localhost:${web.port}; sleep 0.3; curl -s ${url}/approved`),
      bash('rm tried; until [ -e tried ]; do sleep 0.01; done; echo running'),
      bash(`BUGBUSTER_HOSTS=localhost:${web.port}; curl ${url}/later`, { background: true }),
    ],
    [yes()],
  );
  expect(web.requests.map((request) => request.url)).toEqual(['/approved']);
  expect(outputs[3]).toBe('running');
  expect(outputs[4]).toContain('in the foreground');
});

test('a no keeps the whole command from running', async () => {
  const world = await createWorld();
  const { asked } = await attended(world, [bash('touch ran; curl https://a.invalid')]);
  expect([asked.length, world.exists('ran')]).toEqual([1, false]);
});

test.each([
  ['curl https://a.invalid/x', 'curl would reach a.invalid:443'],
  ['cargo add x', 'would install packages with cargo'],
  ['npm install --registry https://npm.invalid x', 'npm would install packages from npm.invalid:443'],
  ['sudo apt-get install --simulate x', 'cannot work in a sandbox'],
])('with nobody to ask, %s exits 4 at once, with the reason', async (command, reason) => {
  const world = await createWorld();
  const { code, result, requests } = await world.exec([bash(`touch ran; ${command}`)]);
  expect([code, result.outcome, requests.length, world.exists('ran')]).toEqual([4, 'blocked', 1, false]);
  expect(result.reason).toContain(reason);
});

test('a host that only running the command shows is refused, with words to ask for it', async () => {
  const world = await createWorld({ files: { url: 'https://hidden.invalid/x' } });
  const { outputs } = await world.exec([bash('curl -s "$(cat url)" | head')]);
  expect(outputs[0]).toContain('BUGBUSTER_HOSTS=hidden.invalid:443;');
});

test('a program that is not recognised has no network, and the model is told how to ask', async () => {
  const world = await createWorld();
  const { outputs } = await world.exec([bash(`node -e "require('dns').lookup('a.invalid', (e) => { throw e; })"`)]);
  expect(outputs[0]).toContain('BUGBUSTER_HOSTS=HOST:PORT;');
});

test('with allow_network, a command that fetches brings outside content, and one on loopback does not', async () => {
  const web = await webServer();
  const world = await createWorld({ config: { security: { allow_network: true } } });
  const { outputs, events } = await world.exec([
    bash(`curl -s localhost:${web.port}`),
    bash(`curl -s -x localhost:${web.port} http://a.invalid/`),
  ]);
  expect(outputs).toEqual(['from the server', 'from the server']);
  expect(events.filter(({ type }) => type === 'outside.content')).toMatchObject([{ source: 'a.invalid:80' }]);
});
