import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { connect, serveHttp } from '../mcp/serving.ts';
import { bash, say } from '../support/scripted-model.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';
import { serve } from '../web/served.ts';
import { killAtRandom } from './kills.ts';
import { lastSent, openTerminal, TURN_END } from './open.ts';

const SECRET = ['made', 'up', 'Zq81xkPw02'].join('-');

/** A world in which SIGUSR2 makes the process throw, as a fault in bugbuster would. */
async function faultyWorld(fault = "process.on('SIGUSR2', fail);") {
  const world = await createWorld({ env: { MY_TOKEN: SECRET } });
  const fail = `function fail() {
    process.stderr.write('last words ' + process.env.MY_TOKEN + '\\n');
    throw new TypeError('broken ' + process.env.MY_TOKEN);
  }`;
  writeFiles(world.base, { 'fault.cjs': fail + fault });
  return { world, env: { NODE_OPTIONS: `--require ${join(world.base, 'fault.cjs')}` } };
}

function reportsIn({ home }) {
  const names = readdirSync(join(home, 'crashes')).filter((name) => /^\d/.test(name));
  return names.map((name) => JSON.parse(readFileSync(join(home, 'crashes', name), 'utf8')));
}

it('reports an exception without secrets, restores the terminal, and offers to resume once', async () => {
  const { world, env } = await faultyWorld();
  world.model.play([say('Remember me.')]);
  const terminal = await openTerminal(world, ['hello there'], { env, ready: TURN_END });
  process.kill(terminal.pid, 'SIGUSR2');
  expect(await terminal.ended).toEqual({ code: 1, restored: true });
  expect(terminal.screen.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
  expect(terminal.text).toContain('Sorry, bugbuster crashed: broken');

  const next = await openTerminal(world, [], { ready: 'Resume that conversation?' });
  await next.enter('', '● Remember me.');
  next.type('\x04');
  await next.ended;
  const [report, ...others] = reportsIn(world);
  expect({ ...report, others }).toMatchObject({ version: 1, cause: 'exception', others: [] });
  expect(`${report.trace}\n${report.stderr}`).toMatch(/TypeError: broken.*fault\.cjs.*\nlast words/);
  expect(JSON.stringify(report)).not.toContain(SECRET);
  expect((await world.exec([])).stderr).toBe('');
  expect((await world.run(['--clear-crash'])).stdout).toBe('Deleted 1 crash report.\n');
  expect(readdirSync(join(world.home, 'crashes'))).toEqual([]);
});

it.each([
  ['SIGTERM', (terminal) => process.kill(terminal.pid, 'SIGTERM')],
  ['SIGHUP', (terminal) => terminal.hangUp()],
])('ends its command and keeps the conversation on %s', async (signal, end) => {
  const world = await createWorld();
  world.model.play([bash('touch begun; sleep 60')]);
  const terminal = await openTerminal(world, ['long task']);
  await until(() => world.exists('begun'));
  end(terminal);
  expect(await terminal.ended).toMatchObject({ code: 130, ...(signal === 'SIGTERM' && { restored: true }) });
  const { stderr } = await world.exec([], { args: ['--continue'] });
  expect(stderr).toContain(`It was ended by ${signal}.`);
  expect(lastSent(world)).toMatch(/long task.*Interrupted/);
  expect(reportsIn(world)).toMatchObject([{ cause: 'signal' }]);
});

it.each([
  ['SIGKILL', 'killed', undefined],
  ['SIGTERM', 'signal', 'interrupted'],
  ['SIGUSR2', 'exception', 'error'],
])('mentions at the next start that exec met %s', async (signal, cause, outcome) => {
  const { world, env } = await faultyWorld();
  world.model.play([() => void run.child.kill(signal)]);
  const run = world.start(['exec', '--json', 'Go.'], { env });
  // SIGKILL may come before the first event is written.
  expect(JSON.parse((await run.done).stdout.trim().split('\n').at(-1) || '{}').outcome).toBe(outcome);
  expect((await world.exec([])).stderr).toMatch(/crashed in this project[\s\S]*bugbuster --session \d/);
  expect(reportsIn(world)).toMatchObject([{ cause }]);
});

it.each([
  [
    'acp',
    async (world, env) => {
      const run = world.start(['acp'], { env, stdin: 'pipe', cwd: world.base });
      const send = (id, method, params) =>
        run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
      send(1, 'initialize', { protocolVersion: 1 });
      send(2, 'session/new', { cwd: world.project, mcpServers: [] });
      await until(() => run.stdout.includes('"sessionId"'));
      const [, sessionId] = /"sessionId":"(.+?)"/.exec(run.stdout);
      send(3, 'session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go.' }] });
      await until(() => run.stdout.includes('stopReason'));
      return run;
    },
  ],
  [
    'mcp serve',
    async (world, env) => {
      world.configure({ mcp_serve: { enabled: true } });
      const http = await serveHttp({ start: (args) => world.start(args, { env }) });
      await (await connect(world, { http })).use('read', { path: '.' });
      return http;
    },
  ],
  [
    'serve',
    async (world, env) => {
      const server = await serve(world, [], { env });
      await (await server.task()).stream.next('result');
      return server.run;
    },
  ],
])('reports an exception in %s, with its project and conversation', async (_, startWithATurn) => {
  const { world, env } = await faultyWorld();
  const run = await startWithATurn(world, env);
  run.child.kill('SIGUSR2');
  expect(await run.done).toMatchObject({ code: 1, stderr: expect.stringContaining('Sorry, bugbuster crashed') });
  expect((await world.exec([])).stderr).toMatch(/crashed in this project.*broken[\s\S]*bugbuster --session \d/);
  expect(reportsIn(world)).toMatchObject([{ cause: 'exception', project: world.project }]);
  expect(JSON.stringify(reportsIn(world))).not.toMatch(new RegExp(`${SECRET}|Bearer \\w`));
});

it('reports a fault inside a turn, and goes on', async () => {
  const { world, env } = await faultyWorld(`const fs = require('node:fs'), stat = fs.statSync;
    fs.statSync = (path, ...rest) => (String(path).endsWith('AGENTS.md') ? fail() : stat(path, ...rest));`);
  const { result } = await world.exec([], { env });
  expect(result.reason).toMatch(/^Internal error: broken.*\n.*The trace is in .*crashes/);
  expect(reportsIn(world)).toMatchObject([{ cause: 'exception', session: result.session }]);
});

it('loses no finished step to a few kills at random moments', () => killAtRandom(3));
