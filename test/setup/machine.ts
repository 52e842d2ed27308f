import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { CATALOG } from '../../src/models/embedded/catalog.ts';
import { createWorld, writeFiles } from '../support/world.ts';

export const WEIGHTS = Buffer.alloc(300_000, 'GGUF weights ');
export const REAL_BWRAP = execFileSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).trim();

/** A hub on loopback that serves the named catalog models and refuses the rest. With `stall`, it stops half-way. */
async function startHub(served) {
  const hub = { stall: false, requests: [], host: '' };
  const server = createServer((request, response) => {
    hub.requests.push({ url: request.url, range: request.headers.range });
    const entry = CATALOG.find(({ name, repo }) => served.includes(name) && request.url.includes(`/${repo}/`));
    if (!entry) return response.writeHead(403).end();
    if (request.url.startsWith('/api/')) {
      const lfs = { oid: createHash('sha256').update(WEIGHTS).digest('hex') };
      return response.end(JSON.stringify([{ type: 'file', path: entry.file, size: WEIGHTS.length, lfs }]));
    }
    if (hub.stall) return response.write(WEIGHTS.subarray(0, WEIGHTS.length / 2));
    const from = Number(/\d+/.exec(request.headers.range ?? '0'));
    return response.writeHead(from ? 206 : 200).end(WEIGHTS.subarray(from));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  hub.host = `127.0.0.1:${server.address().port}`;
  return hub;
}

/**
 * A world with its own hub, and with stand-ins for the programs that would change this machine. `programs` adds shell
 * scripts to the front of the PATH, or with `null` leaves the real one. With `only` they are all of it.
 */
export async function createMachine({ served = [], programs = {}, only = false, config } = {}) {
  const hub = await startHub(served);
  const world = await createWorld({ config, env: { HF_ENDPOINT: `http://${hub.host}` } });
  const bin = join(world.base, 'bin');
  const calls = join(world.base, 'calls');
  const all = {
    npm: 'case $1 in config) echo https://packages.example/ ;; ci) mkdir -p node_modules/node-llama-cpp ;; esac',
    sudo: 'shift; exec "$@"',
    ...programs,
  };
  writeFiles(world.base, { calls: '', 'tmp/.keep': '' });
  for (const [name, body] of Object.entries(all).filter(([, script]) => script)) {
    writeFiles(bin, { [name]: `#!/bin/sh\nPATH=/usr/bin:/bin BIN=${bin}\necho "${name} $*" >>${calls}\n${body}\n` });
    chmodSync(join(bin, name), 0o755);
  }
  Object.assign(world.env, { PATH: only ? bin : `${bin}:${world.env.PATH}`, TMPDIR: join(world.base, 'tmp') });
  return {
    ...world,
    hub,
    calls: (program) => readFileSync(calls, 'utf8').match(new RegExp(`^${program} .*`, 'gm')) ?? [],
    stages: async (action) => (await world.audit()).filter(({ name }) => name === action).map(({ result }) => result),
  };
}
