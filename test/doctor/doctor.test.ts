import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { toyWorld } from '../mcp/toy.ts';
import { createMachine, REAL_BWRAP } from '../setup/machine.ts';
import { BIN, createWorld, writeFiles } from '../support/world.ts';

function reportOf({ code, stdout }) {
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const findings = events.slice(0, -1).map(({ statements, ...rest }) => ({
    ...rest,
    ...Object.fromEntries(statements.toReversed().map(({ label, text }) => [label, text])),
    labels: statements.map(({ label }) => label),
  }));
  const broken = findings.filter(({ status }) => status === 'broken');
  return { code, stdout, result: events.at(-1), findings, broken };
}

const examine = async (world, ...args) => reportOf(await world.run(['doctor', '--json', ...args]));
const saying = (words) => expect.stringMatching(words);

/** A server that gives `answers` by path. */
async function serve(answers) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(answers[request.url] ? 200 : 404).end(JSON.stringify(answers[request.url] ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { server, paths, url: `http://127.0.0.1:${server.address().port}` };
}

test('a sound machine passes, with no prompt sent and nothing leaving it', async () => {
  const world = await createWorld();
  const { code, findings, result } = await examine(world);
  const passed = findings.filter(({ status }) => status === 'ok').map(({ subject }) => subject);
  expect(passed).toEqual(expect.arrayContaining(['config', 'sandbox', 'provider scripted', 'audit log']));
  expect(findings.map(({ subject }) => subject)).toEqual(expect.arrayContaining(['memory', 'disk', 'keyring']));
  expect([code, result.type, result.outcome]).toEqual([0, 'result', 'done']);
  expect([world.model.requests, await world.audit('--external')]).toEqual([[], []]);
  expect((await world.run(['doctor'])).stdout).toMatch(/ok +sandbox\n +seen +A command ran.*Nothing is broken/s);
});

test('it names a missing bubblewrap, and repairs that only with a yes', async () => {
  const apt = `[ "$1" = update ] || ln -s ${REAL_BWRAP} $BIN/bwrap; ln -sf /bin/bash $BIN`;
  const machine = await createMachine({ only: true, programs: { 'apt-get': apt } });
  const unasked = await examine(machine, '--repair');
  expect(unasked.broken).toMatchObject([
    { subject: 'sandbox', seen: saying(/bubblewrap.*not installed/), action: { name: 'install-sandbox' } },
  ]);
  expect([unasked.code, machine.calls('apt-get')]).toEqual([1, []]);

  const { code, findings } = await examine(machine, '--repair', '--yes');
  expect(findings.find(({ subject }) => subject === 'sandbox')).toMatchObject({
    status: 'ok',
    labels: ['seen', 'inferred', 'advised', 'proposed', 'approved', 'checked', 'seen'],
  });
  expect(code).toBe(0);
});

test("a project's own bwrap is not run", async () => {
  const world = await createWorld({ files: { 'bin/bwrap': '#!/bin/sh\ntouch "$0.ran"\n' } });
  chmodSync(world.path('bin/bwrap'), 0o755);
  world.env.PATH = `${world.path('bin')}:${world.env.PATH}`;
  expect([(await examine(world)).code, world.exists('bin/bwrap.ran')]).toEqual([0, false]);
});

test('it names a stopped Ollama', async () => {
  const { server, url } = await serve({});
  await once(server.close(), 'close');
  const world = await createWorld({
    env: { OLLAMA_HOST: url },
    config: { provider: { type: 'ollama', base_url: url } },
  });
  expect((await examine(world)).broken).toMatchObject([
    { seen: saying(/ECONNREFUSED/), inferred: 'Ollama is stopped.', action: { name: 'restart-ollama' } },
  ]);
});

test('it names a 4k window, though the settings claim more', async () => {
  const { url } = await serve({ '/api/show': { details: {}, capabilities: ['completion', 'tools'] } });
  const world = await createWorld({ config: { provider: { base_url: `${url}/v1` } } });
  const { code, broken } = await examine(world);
  expect(broken).toMatchObject([
    { seen: saying(/window of 4096/), inferred: saying(/too small/), advised: saying(/type to ollama/) },
  ]);
  expect(code).toBe(1);
});

test('it names a full disk, and starts nothing that it cannot log', async () => {
  const world = await createWorld();
  const home = join(world.base, 'small');
  mkdirSync(home);
  const script = 'mkdir $0/prompt-cache; cat /dev/zero > $0/prompt-cache/fill; exec "$@"';
  const onSmallDisk = ['--dev-bind', '/', '/', '--size', '1048576', '--tmpfs', home, 'sh', '-c', script, home];
  const env = { ...world.env, BUGBUSTER_HOME: home };
  const options = { cwd: world.project, env, encoding: 'utf8' } as const;
  const { status, stdout } = spawnSync('bwrap', [...onSmallDisk, process.execPath, BIN, 'doctor', '--json'], options);
  const { broken } = reportOf({ code: status, stdout });
  expect(broken.find(({ subject }) => subject === 'disk')).toMatchObject({
    seen: saying(/^0 bytes is free/),
    inferred: saying(/disk is full/),
    action: { name: 'clear-caches' },
  });
  expect(broken.find(({ subject }) => subject.includes('sandbox')).inferred).toContain('could not be finished');
  expect(status).toBe(1);
});

test('it names the row at which the audit chain is broken', async () => {
  const world = await createWorld();
  await world.exec([]);
  const db = new DatabaseSync(join(world.home, 'audit.db'));
  db.exec("DROP TRIGGER audit_log_no_update; UPDATE audit_log SET detail = 'other' WHERE id = 2");
  db.close();
  expect(await examine(world)).toMatchObject({ code: 1, broken: [{ seen: saying(/row 2 was changed/) }] });
});

test('a wrong configuration is a finding, and the other checks go on', async () => {
  const world = await createWorld();
  writeFiles(world.home, { 'config.yaml': 'agent:\n  permision_mode: ask\n' });
  const { broken, findings } = await examine(world);
  expect(broken).toMatchObject([{ subject: 'config', seen: saying(/config.yaml:2.*permission_mode/) }]);
  expect(findings).toContainEqual(expect.objectContaining({ subject: 'sandbox', status: 'ok' }));
});

test("an untrusted project's provider is not contacted", async () => {
  const { url, paths } = await serve({});
  const world = await createWorld({ files: { 'bugbuster.yaml': `providers: {other: {base_url: "${url}"}}\n` } });
  expect((await examine(world)).broken).toMatchObject([{ subject: 'config', advised: saying(/bugbuster trust/) }]);
  expect(paths).toEqual([]);
});

test('a question to a provider off this device is logged, and its key is not shown', async () => {
  const key = ['made', 'up', 'key', '12345678'].join('-');
  const world = await createWorld({ config: { provider: { location: 'lan', api_key: key } } });
  const { stdout } = await examine(world);
  expect(stdout).toContain('api_key is written out');
  expect(stdout).not.toContain(key);
  expect(await world.audit('--external')).toMatchObject([{ kind: 'model', inference_location: 'lan' }]);
});

test('it starts each enabled MCP server, and names one that fails', async () => {
  const world = await toyWorld();
  const failing = { command: 'sh', args: ['-c', 'echo no database >&2; exit 3'] };
  const servers = { toy: { ...world.toy, enabled: true }, bad: { ...failing, enabled: true }, off: failing };
  world.configure({ mcp: { servers } });
  const { findings } = await examine(world);
  expect(findings.filter(({ subject }) => subject.startsWith('mcp'))).toMatchObject([
    { subject: 'mcp toy', seen: saying(/It answers/) },
    { subject: 'mcp bad', status: 'broken', seen: saying(/no database/), advised: saying(/mcp disable bad/) },
  ]);
  expect((await world.run(['sessions', 'list', '--json'])).stdout).toBe('');
});
