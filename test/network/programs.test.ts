import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Sandbox } from '../../src/sandbox/sandbox.ts';
import { createWorld } from '../support/world.ts';

test('curl and git reach an approved name over HTTPS, through the proxy', async () => {
  const world = await createWorld({ git: true, files: { 'a.txt': 'cloned' } });
  world.sh(`git update-server-info; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
    -subj /CN=site.invalid -keyout ../key -out cert`);
  const tls = { key: readFileSync(join(world.base, 'key')), cert: world.read('cert') };
  const server = createServer(tls, ({ url }, response) => {
    const file = url.split('?')[0];
    if (world.exists(file)) response.end(readFileSync(world.path(file)));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();

  const outside = [];
  const folders = [world.project];
  const sandbox = new Sandbox({
    root: world.project,
    home: world.home,
    env: world.env,
    scratch: join(world.home, 'scratch'),
    passEnv: [],
    shareNetwork: false,
    container: false,
    confine: async () => ({ readable: folders, writable: folders, anchored: [], readOnly: [], masks: [], key: '' }),
    network: {
      allowedHosts: [],
      log: () => {},
      onOutsideContent: (source) => outside.push(source),
      upstreamFor: () => undefined,
      resolve: async () => ['127.0.0.1'],
    },
  });
  onTestFinished(() => sandbox.stop().then(() => void server.close()));

  let output = '';
  const url = `https://site.invalid:${port}`;
  const command = `curl -sS --cacert cert ${url}/a.txt; GIT_SSL_CAINFO=$PWD/cert git clone -q ${url}/.git copy`;
  const grants = { writable: [], hosts: [`site.invalid:${port}`, `localhost:${port}`] };
  const onOutput = (chunk) => {
    output += chunk;
  };
  await sandbox.run(
    { argv: ['bash', '-c', command], cwd: world.project },
    grants,
    onOutput,
    new AbortController().signal,
  );
  expect([output, world.read('copy/a.txt')]).toEqual(['cloned', 'cloned']);
  expect(outside).toEqual([`site.invalid:${port}`]);
});
