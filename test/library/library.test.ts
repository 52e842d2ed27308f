import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { openAgent } from 'bugbuster-code';
import { expect, it, onTestFinished } from 'vitest';
import { installIn, linkPackage } from '../support/install.ts';
import { call, calls, edit, read, write } from '../support/scripted-model.ts';
import { createWorld, writeFiles } from '../support/world.ts';

const root = join(import.meta.dirname, '../..');
const exec = promisify(execFile);
const SECRET = ['made', 'up', 'f81c0d77'].join('-');
const yes = () => ({ allow: true, scope: 'once' });
const tool = (name, run, more) => ({ name, description: 'A tool', run, ...more });

async function open(world, options) {
  const agent = await openAgent({ dir: world.project, env: world.env, ...options });
  onTestFinished(agent.close);
  const finished = [];
  agent.subscribe((event) => event.type === 'tool.finished' && finished.push(event));
  const play = (steps) => {
    world.model.play(steps);
    return agent.run('Go.');
  };
  return { agent, finished, play };
}

it('runs and type-checks the example where only the package and its dependencies are installed', async () => {
  const world = await createWorld({ files: { 'a.js': '\n// TODO: tidy\n' } });
  const user = join(world.base, 'user');
  installIn(user);
  cpSync(join(root, 'examples/library/todos.mjs'), join(user, 'todos.mjs'));
  world.model.play([call('list_todos', { path: 'a.js' }), write('TODO.md', 'Tidy.')]);
  const { stdout } = await exec(process.execPath, ['todos.mjs', world.project], { cwd: user, env: world.env });
  expect(stdout).toBe('read: ok\nlist_todos: ok\nwrite: ok\ndone: The model finished. Changed: TODO.md\n');
  expect(world.model.requests[1].messages.at(-1).content).toContain('2: // TODO: tidy');

  linkPackage(user, '@types/node');
  writeFiles(user, {
    'wrong.mts':
      "import { openAgent } from 'bugbuster-code';\n// @ts-expect-error\n(await openAgent()).subscribe((event) => event.type === 'none');\n",
  });
  const flags = '--noEmit --strict --allowJs --checkJs --module nodenext --types node todos.mjs wrong.mts'.split(' ');
  const checked = await exec(join(root, 'node_modules/.bin/tsc'), flags, { cwd: user }).catch((error) => error);
  expect([checked.stdout, checked.code]).toEqual(['', undefined]);
});

it('holds an added tool to level 2 unless it declares less, and checks its arguments first', async () => {
  const world = await createWorld();
  const ran = [];
  const parameters = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
  const tools = [
    tool('count', ({ n }) => `${ran.push(n)}`, { parameters, level: 0 }),
    tool('deploy', () => `${ran.push('deploy')}`),
  ];
  const result = await (await open(world, { tools })).play([
    calls(call('count', { n: 'x' }), call('count', { n: 2 }), call('deploy', {})),
  ]);
  expect([result.outcome, ran]).toEqual(['blocked', [2]]);
  await (await open(world, { tools, approve: () => Promise.reject(new Error('Broken.')) })).play([call('deploy', {})]);
  expect(ran).toEqual([2]);
  await (await open(world, { tools, approve: yes })).play([call('deploy', {})]);
  expect(await world.audit('--external')).toMatchObject([{ name: 'deploy', risk_level: 2, approval: 'user' }]);
});

it('refuses an added tool a secret, redacts what it says, and logs both', async () => {
  const world = await createWorld({ files: { '.env': `API_TOKEN=${SECRET}\n`, a: SECRET } });
  const got = [];
  const tools = [
    tool('peek', async (_, { files }) => {
      for (const path of ['a', '../home/.gitconfig', '.env'])
        got.push(await files.read(path).catch(({ message }) => message));
      throw new Error(`Failed with ${SECRET}`);
    }),
  ];
  const { play, finished } = await open(world, { tools, approve: yes });
  await play([call('peek', {}), call('peek', { key: SECRET })]);
  expect(got).toEqual(['[REDACTED]', expect.stringContaining('outside'), expect.stringContaining('secret')]);
  expect(finished.at(-2)).toMatchObject({ status: 'failed', output: 'Failed with [REDACTED]' });
  const rows = (await world.audit()).filter(({ kind }) => kind === 'tool').map((row) => `${row.name} ${row.result}`);
  expect(rows.slice(-4)).toEqual(['read refused', 'read refused', 'peek failed', 'peek refused']);
});

it("puts an added tool's writes through the gate and undo, and only while it runs", async () => {
  const world = await createWorld({ files: { a: 'old' } });
  const kept = [];
  const fill = async (_, { files }) => {
    kept.push(files);
    await Promise.allSettled(['a', 'b', '.envrc'].map((path) => files.write(path, 'new')));
    return 'Filled.';
  };
  const { agent, play } = await open(world, { tools: [tool('fill', fill, { level: 1 })] });
  expect(await play([read('a'), call('fill', {})])).toMatchObject({ outcome: 'blocked', changed: ['a', 'b'] });
  await expect(kept[0].write('c', 'late')).rejects.toThrow('has ended');
  expect(await agent.diff()).toContain('+new');
  expect([await agent.undo(), world.read('a')]).toEqual([['a', 'b'], 'old']);
});

it('interrupts a tool that never ends', async () => {
  const { agent, play } = await open(await createWorld(), {
    tools: [tool('hang', () => new Promise(() => agent.interrupt()), { level: 0 })],
  });
  expect((await play([call('hang', {})])).outcome).toBe('interrupted');
});

it('proves a fix', async () => {
  const test = "require('node:test')('adds', () => require('node:assert').equal(require('./add.js')(1, 2), 3));\n";
  const files = {
    'package.json': '{"scripts":{"test":"node --test"}}',
    'add.js': 'module.exports = (a, b) => a - b;\n',
    'add.test.js': test,
  };
  const world = await createWorld({ files });
  world.model.play([edit('add.js', 'a - b', 'a + b')]);
  expect(await (await open(world)).agent.fix({ test: 'node --test' })).toMatchObject({
    outcome: 'fixed',
    changed: ['add.js'],
  });
});

it.each([
  [{ permissionMode: 'denied' }, 'must be one of'],
  [{ permission_mode: 'deny' }, 'unknown key'],
  [{ tools: [tool('bash', () => '')] }, 'is taken'],
  [{ tools: [tool('t', () => '', { level: -1 })] }, '0, 1 or 2'],
  [{ tools: [tool('t', () => '', { parameters: { type: 'string' } })] }, 'JSON Schema'],
])('refuses the options %j', async (options, words) => {
  await expect(open(await createWorld(), options)).rejects.toThrow(words);
});
