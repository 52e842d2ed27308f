import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call, say } from '../support/scripted-model.ts';
import { PseudoTerminal } from '../support/terminal.ts';
import { BIN, createWorld, until, writeFiles } from '../support/world.ts';

const AGENT = `#!/usr/bin/env node\n${readFileSync(join(import.meta.dirname, 'fake-agent.cjs'), 'utf8')}`;
const ALLOWED = { runtimes: { allow_task_submission: true } };
const SECRET = ['made', 'up', 'password', '4711'].join('-');
const KEY = ['made', 'up', 'provider', 'key', '0815'].join('-');

async function withAgent({ config = {}, program = AGENT, ...options } = {}) {
  const world = await createWorld({ ...options, config: { ...ALLOWED, ...config } });
  const bin = join(world.base, 'bin');
  for (const name of ['copilot', 'openclaw']) {
    writeFiles(bin, { [name]: program });
    chmodSync(join(bin, name), 0o755);
  }
  world.env.PATH = `${bin}:${world.env.PATH}`;
  const args = (steps) => ['runtimes', 'run', '--json', 'copilot', JSON.stringify(steps)];
  const task = async (steps, script = []) => {
    const played = await world.play(args(steps), script);
    const reply = played.events.find(({ type }) => type === 'model.replied');
    return { ...played, answers: reply && JSON.parse(reply.text) };
  };
  return { ...world, bin, args, task };
}
const MARKS_ITSELF = '#!/bin/sh\ntouch "$0.ran"\n';
const command = (text) => ({ ask: { kind: 'execute', rawInput: { command: text } } });
const edit = (path) => ({ ask: { kind: 'edit', locations: [{ path }] } });

test('list finds programs and data, and runs nothing', async () => {
  const world = await withAgent({ program: MARKS_ITSELF });
  world.env.PATH = world.bin;
  writeFiles(world.userHome, { '.hermes/config.yaml': '' });
  const { events } = await world.play(['runtimes', 'list', '--json'], []);
  expect(events).toMatchObject([
    { name: 'hermes', folders: [join(world.userHome, '.hermes')] },
    { name: 'openclaw', refusal: expect.stringContaining('gateway') },
    { name: 'copilot', program: join(world.bin, 'copilot') },
  ]);
  expect(existsSync(join(world.bin, 'copilot.ran'))).toBe(false);
});

test.each([
  ['copilot', { runtimes: {} }, 'runtimes.allow_task_submission'],
  ['openclaw', {}, 'a daemon outside the sandbox'],
  ['copilot', { security: { profile: 'strict' } }, 'strict profile'],
  ['copilot', { security: { sandbox: 'container' } }, 'keys and secret files'],
  ['copilot', { agent: { permissions: { bash: 'deny' } } }, 'agent.permissions.bash'],
  ['other', {}, 'Choose one of'],
])('%s is refused with %j', async (name, config, words) => {
  const world = await withAgent({ config, program: MARKS_ITSELF });
  const { code, stderr } = await world.run(['runtimes', 'run', name, 'task']);
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  expect(existsSync(join(world.bin, `${name}.ran`))).toBe(false);
});

test.each(['ask', 'deny'])('in the mode %s, an unattended run does not start it', async (mode) => {
  const world = await withAgent({ config: { agent: { permission_mode: mode } } });
  expect((await world.task([{ sh: 'touch a' }])).code).toBe(4);
  expect(world.exists('a')).toBe(false);
});

test('all that it changes, asked or not, is one turn of undo, and protected paths are taken back', async () => {
  const world = await withAgent({ git: true, files: { a: 'old\n', b: 'b\n' } });
  const { result, answers, stdout } = await world.task([
    { sh: 'rm b' },
    { read: world.path('a') },
    { write: { path: world.path('a'), content: 'new\n' } },
    command('touch c'),
    { sh: 'touch c; echo x > .envrc; echo x > .git/hooks/pre-commit' },
  ]);
  expect(answers).toMatchObject(['', { content: 'old\n' }, {}, 'allow_once', expect.stringContaining('Read-only')]);
  expect(result.changed.toSorted()).toEqual(['a', 'b', 'c']);
  expect([world.exists('.envrc'), stdout]).toEqual([false, expect.stringContaining('Taken back: .envrc')]);
  await world.run(['undo']);
  expect(world.sh('git status --porcelain')).toBe('');
});

test('the gate refuses what its sandbox would not allow', async () => {
  const world = await withAgent({ untracked: { '.env': `PASSWORD=${SECRET}\n` } });
  const { answers, stdout } = await world.task([
    command('mkfs image'),
    command('curl https://packages.example'),
    edit(world.path('.envrc')),
    edit(join(world.base, 'outside')),
    { ask: { kind: 'fetch', title: 'Fetch a page' } },
    { read: world.path('.env') },
    { write: { path: join(world.base, 'outside'), content: '' } },
  ]);
  const refused = [expect.stringContaining('secret or private'), expect.stringContaining('outside the folders')];
  expect(answers).toEqual([...Array(5).fill('reject_once'), ...refused]);
  expect(stdout).not.toContain(SECRET);
  expect((await world.audit()).filter(({ result }) => result === 'refused')).toHaveLength(7);
});

test('a request that needs approval ends an unattended run', async () => {
  const world = await withAgent({ config: { agent: { permissions: { bash: 'ask' } } } });
  expect((await world.task([command('touch a'), { sh: 'touch a' }])).result).toMatchObject({ outcome: 'blocked' });
  expect(world.exists('a')).toBe(false);
});

test("it reaches the model only through the relay, and has no key, secret or file of the user's home", async () => {
  const world = await withAgent({
    git: true,
    files: { '.env': `PASSWORD=${SECRET}\n`, 'leak.txt': `${SECRET}\n` },
    config: { provider: { api_key: KEY }, security: { allow_network: true } },
  });
  writeFiles(world.userHome, { '.copilot/config.json': '{}' });
  const { port } = new URL(world.model.url);
  const { answers, requests } = await world.task(
    [
      { sh: `{ env; cat ${world.home}/config.yaml .env; git show HEAD:.env; } 2>&1 | grep -c made-up` },
      { sh: `ls -A ~ ${world.userHome}/.copilot` },
      { sh: `: </dev/tcp/127.0.0.1/${port}` },
      { model: 'cat leak.txt' },
    ],
    [call('create', { text: '[REDACTED]' }), say('Hello')],
  );
  expect(answers).toMatchObject([
    '0\n',
    expect.stringContaining('No such file'),
    expect.stringContaining('Connection refused'),
    { content: 'Hello' },
  ]);
  expect(requests[0].messages.at(-1).content).toBe('[REDACTED]\n');
  expect(requests[1].messages.at(-1).content).toContain('Not run');
  expect((await world.audit()).filter(({ kind, result }) => kind === 'model' && result === 'ok')).toHaveLength(2);
});

test('it is held to the step limit', async () => {
  const world = await withAgent({ config: { agent: { max_steps: 1 } } });
  const { code, requests } = await world.task([{ model: 'echo 1' }, { model: 'echo 2' }, { sh: 'sleep 100' }]);
  expect([code, requests.length]).toEqual([5, 1]);
});

test('a crash is reported with its last words, and what it changed is on record', async () => {
  const world = await withAgent();
  const { result } = await world.task([{ sh: 'touch a' }, { crash: 'out of cheese' }]);
  expect(result).toMatchObject({ outcome: 'error', reason: expect.stringContaining('out of cheese'), changed: ['a'] });
});

test('an interrupt ends it', async () => {
  const world = await withAgent();
  const { child, done } = world.start(world.args([{ sh: 'touch a; sleep 100' }]));
  await until(() => world.exists('a'));
  child.kill('SIGINT');
  expect((await done).code).toBe(130);
  await world.run(['undo']);
  expect(world.exists('a')).toBe(false);
});

test('in a terminal, the user answers its requests', async () => {
  const world = await withAgent({ config: { agent: { permission_mode: 'ask' } } });
  const args = world.args([command('touch a'), command('rm a')]).filter((word) => word !== '--json');
  const terminal = new PseudoTerminal([process.execPath, BIN, ...args], { cwd: world.project, env: world.env });
  onTestFinished(() => terminal.close());
  await terminal.sees('Allow?');
  await terminal.enter('y', /touch a.*Allow\?/s);
  await terminal.enter('y', /rm a.*Allow\?/s);
  await terminal.enter('n', '["allow_once","reject_once"]');
  expect((await terminal.ended).code).toBe(0);
});
