import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { assemble } from '../../src/app/assemble.ts';
import { loadEnvironment } from '../../src/app/environment.ts';
import { createWorld, writeFiles } from '../support/world.ts';

const SECRET = ['made', 'up', 'Zq81kfAo2Lx7'].join('-');
const SHELL = ['bash', '-c', 'while read -r line; do eval "$line" 2>&1 | tr "\\n" " "; echo; done'];

function partsOf(world) {
  const parts = assemble(loadEnvironment({ dir: world.project, env: world.env }), {});
  onTestFinished(async () => {
    await parts.sandbox.end();
    for (const part of [parts.workspace, parts.conversation, parts.log]) part.close();
  });
  return parts;
}

/** A service that runs each line that it is sent. */
async function shellIn(world, { sandbox }, grants = {}) {
  const service = await sandbox.startService({ name: 'shell', argv: SHELL, cwd: world.project, ...grants });
  const lines = createInterface({ input: service.stdout })[Symbol.asyncIterator]();
  const ask = async (line) => {
    service.stdin.write(`${line}\n`);
    return (await lines.next()).value;
  };
  return { service, ask };
}

it('shows a service the project and its folders read-only, without secrets, and logs its start', async () => {
  const world = await createWorld({ files: { 'a.txt': 'plain', '.env': `KEY=${SECRET}` }, env: { MY_TOKEN: SECRET } });
  const [notes, other] = [join(world.userHome, 'notes'), join(world.userHome, 'other')];
  writeFiles(notes, { 'n.txt': 'noted', 'deep/.env': `KEY=${SECRET}`, '.ssh/config': SECRET });
  writeFiles(other, { 'o.txt': SECRET });
  const { ask } = await shellIn(world, partsOf(world), { folders: [notes], env: { GIVEN: 'yes' } });
  expect(await ask(`cat a.txt ${notes}/n.txt; echo $GIVEN`)).toBe('plainnotedyes ');
  expect(await ask(`cat .env ${notes}/deep/.env ${notes}/.ssh/config ${other}/o.txt; env`)).not.toContain(SECRET);
  expect((await ask(`touch new ${notes}/new`)).match(/Read-only/g)).toHaveLength(2);
  expect(await world.audit()).toMatchObject([{ name: 'service', result: 'started' }]);
});

it('reaches only the hosts that it is granted, whatever commands may', async () => {
  const server = createServer((_, response) => response.end('reached')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const host = `localhost:${server.address().port}`;
  const world = await createWorld({ config: { security: { allow_network: true } } });
  const parts = partsOf(world);
  expect(await (await shellIn(world, parts)).ask(`curl -s ${host}`)).toBe('');
  expect(await (await shellIn(world, parts, { hosts: [host] })).ask(`curl -s ${host}`)).toBe('reached');
});

it('is no longer current once a new secret file appears, and ends with the conversation', async () => {
  const world = await createWorld();
  const parts = partsOf(world);
  const { service } = await shellIn(world, parts);
  await parts.workspace.baseline();
  expect(await service.isCurrent()).toBe(true);
  world.write({ '.env': `KEY=${SECRET}` });
  await parts.workspace.catchUpWithUser();
  expect(await service.isCurrent()).toBe(false);
  await parts.sandbox.end();
  expect((await service.ended).code).toBe(137);
});

it.each(['auto', 'container'])('passes on the end of input, the exit code and errors (%s)', async (sandbox) => {
  const world = await createWorld({ config: { security: { sandbox } } });
  const argv = ['bash', '-c', 'cat >&2; exit 3'];
  const service = await partsOf(world).sandbox.startService({ name: 'cat', argv, cwd: world.project });
  service.stdin.end('last words');
  expect(await service.ended).toEqual({ code: 3, stderr: 'last words' });
});

it("does not start without a sandbox, nor with the project's own bwrap", async () => {
  const world = await createWorld();
  world.write({ 'bin/bwrap': `#!/bin/sh\n: > ${world.path('ran')}\n` });
  world.sh('chmod +x bin/bwrap');
  world.env.PATH = world.path('bin');
  await expect(shellIn(world, partsOf(world))).rejects.toThrow(/runs only in a sandbox/);
  expect(existsSync(world.path('ran'))).toBe(false);
  world.env.PATH = '/usr/bin:/bin';
});
