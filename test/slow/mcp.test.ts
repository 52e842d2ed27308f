import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { npmPrograms } from '../mcp/real-programs.ts';
import { serveHttp } from '../mcp/serving.ts';
import { allowing, namesIn, SECRET } from '../mcp/toy.ts';
import { call } from '../support/scripted-model.ts';
import { BIN, createWorld, until, writeFiles } from '../support/world.ts';

const bin = npmPrograms(
  ...['server-everything@2026.8.31', 'server-filesystem@2026.8.31', 'conformance@0.1.13'].map(
    (name) => `@modelcontextprotocol/${name}`,
  ),
);
const EVERYTHING = join(bin, 'mcp-server-everything');

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server;
}

/** server-everything listens on every address, so it is held to loopback here. */
async function everythingOverHttp(world, mode, path) {
  const probe = await listen(() => {});
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const loopback = `const { Server } = require('net'), { listen } = Server.prototype;
    Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, '127.0.0.1', ...rest); };`;
  writeFiles(world.base, { 'loopback.cjs': loopback });
  const child = spawn(process.execPath, ['-r', join(world.base, 'loopback.cjs'), EVERYTHING, mode], {
    env: { PORT: port },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let printed = '';
  child.stdout.resume();
  child.stderr.on('data', (text) => {
    printed += text;
  });
  await until(() => printed.includes(String(port)));
  return { url: `http://127.0.0.1:${port}${path}` };
}

it.each([
  ['stdio', () => ({ command: EVERYTHING })],
  ['streamable-http', (world) => everythingOverHttp(world, 'streamableHttp', '/mcp')],
  ['sse', (world) => everythingOverHttp(world, 'sse', '/sse')],
])("uses server-everything's tools, resources and prompts over %s", async (type, start) => {
  const world = await createWorld({ env: { MY_TOKEN: SECRET } });
  const steps = [
    ['get-sum', { a: 2, b: 3 }, /5/],
    ['get-tiny-image', {}, /\[image\/png, .*not shown\]/],
    ['get-structured-content', { location: 'Chicago' }, /temperature/],
    ['get-env', {}, /^(?!.*MY_TOKEN)\{/s],
    ['list_resources', {}, /demo:\/\/resource\/dynamic\/text\/\{resourceId\}/],
    ['read_resource', { uri: 'demo://resource/dynamic/text/1' }, /Resource 1/],
    ['list_prompts', {}, /args-prompt\(city, state\?\)/],
    ['get_prompt', { name: 'args-prompt', arguments: { city: 'Oslo' } }, /^user: .*Oslo/],
  ];
  const agent = allowing(...steps.map(([name]) => `all__${name}`));
  world.configure({ agent, mcp: { servers: { all: { type, ...(await start(world)) } } } });
  expect(await world.run(['mcp', 'enable', 'all'])).toMatchObject({
    code: 0,
    stdout: expect.not.stringContaining('left out'),
  });
  const { outputs, requests } = await world.exec(steps.map(([name, args]) => call(`all__${name}`, args)));
  expect(namesIn(requests[0])).toContain('all__echo');
  expect(outputs).toEqual(steps.map(([, , expected]) => expect.stringMatching(expected)));
});

it('lets server-filesystem read the project without its secrets, and write it only where granted, undoably', async () => {
  const world = await createWorld({ files: { 'a.txt': 'plain', '.env': `KEY=${SECRET}` } });
  const configure = (write) =>
    world.configure({
      agent: allowing('files__read_text_file', 'files__write_file'),
      mcp: { servers: { files: { command: join(bin, 'mcp-server-filesystem'), args: ['/'], enabled: true, write } } },
    });
  const reading = (path) => call('files__read_text_file', { path });
  const writing = call('files__write_file', { path: world.path('a.txt'), content: 'changed' });
  configure(false);
  const paths = [world.path('a.txt'), world.path('.env'), join(world.home, 'config.yaml')];
  expect((await world.exec([...paths.map(reading), writing])).outputs).toEqual([
    'plain',
    ...['is hidden', 'ENOENT', 'EROFS'].map((words) => expect.stringMatching(new RegExp(`${words}|does not exist`))),
  ]);
  configure(true);
  expect((await world.exec([writing])).result.changed).toEqual(['a.txt']);
  await world.run(['undo']);
  expect(world.read('a.txt')).toBe('plain');
});

describe('the conformance suite', () => {
  const conformance = (world, ...args) =>
    new Promise((resolve) => {
      execFile(join(bin, 'conformance'), args, { cwd: world.project, env: world.env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, output: stdout + stderr }),
      );
    });
  const PASSED = { code: 0, output: expect.stringMatching(/Passed: [1-9]\d*\/\d+, 0 failed/) };
  const CLIENT = {
    initialize: call('mcp', {}),
    tools_call: call('it__add_numbers', { a: 2, b: 3 }),
    'sse-retry': call('it__test_reconnection', {}),
  };
  const SERVER = ['server-initialize', 'ping', 'tools-list', 'server-sse-multiple-streams', 'dns-rebinding-protection'];

  it.each(Object.keys(CLIENT))('passes the client in %s', async (scenario) => {
    const agent = allowing('it__add_numbers', 'it__test_reconnection');
    const world = await createWorld({
      config: { agent, mcp: { servers: { it: { url: `\${ADDRESS}`, enabled: true } } } },
    });
    writeFiles(world.base, { 'client.sh': `ADDRESS=$1 exec node ${BIN} exec task` });
    world.model.play([CLIENT[scenario]]);
    const command = `sh ${join(world.base, 'client.sh')}`;
    expect(await conformance(world, 'client', '--command', command, '--scenario', scenario)).toEqual(PASSED);
  });

  it.each(SERVER)('passes the server in %s', async (scenario) => {
    const world = await createWorld({ config: { mcp_serve: { enabled: true } } });
    const { origin, token } = await serveHttp(world);
    // The suite cannot send a token. This relay adds it, and passes on any name but its own as it is.
    const relay = await listen((incoming, response) => {
      const renamed = Object.entries(incoming.headers).map(([name, value]) => [
        name,
        value.replace(own, new URL(origin).host),
      ]);
      const headers = { ...Object.fromEntries(renamed), authorization: `Bearer ${token}` };
      const outgoing = request(origin + incoming.url, { method: incoming.method, headers }, (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.pipe(response);
      });
      incoming.pipe(outgoing.on('error', () => response.destroy()));
    });
    const own = `127.0.0.1:${relay.address().port}`;
    expect(await conformance(world, 'server', '--url', `http://${own}/mcp`, '--scenario', scenario)).toEqual(PASSED);
  });

  it('has every scenario accounted for in the manual', async () => {
    const manual = readFileSync(join(import.meta.dirname, '../../docs/mcp.md'), 'utf8');
    const named = [...manual.matchAll(/`([a-z][\w/-]+)(\*?)`/g)];
    const scenarios = (await conformance(await createWorld(), 'list')).output.match(/(?<=- )\S+/g);
    const isNamed = (scenario) =>
      named.some(([, name, star]) => (star ? scenario.startsWith(name) : scenario === name));
    expect(scenarios.filter((scenario) => !isNamed(scenario))).toEqual([]);
  });
});
