import { expect, test } from 'vitest';
import { attended, yes } from '../support/attended.ts';
import { bash } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

test('work that stays in the sandbox needs no prompt', async () => {
  const server = `require('http').createServer((q, r) => r.end('own')).listen(0, '127.0.0.1', function () {
    require('fs').writeFileSync('port', '' + this.address().port); })`;
  const world = await createWorld({ files: { 'src/a.txt': 'x\n', 'server.js': server } });
  const { code, outputs } = await world.exec([
    bash('cd src && grep -r x . | head'),
    bash('git init -q && git config user.name x && git add -A && git commit -qm a && git log --format=%an'),
    bash('mkdir /tmp/x && rm -rf /tmp/x && echo rm -rf /'),
    bash('node server.js', { background: true }),
    bash('until [ -s port ]; do sleep 0.01; done; curl -s "http://127.0.0.1:$(cat port)/"'),
  ]);
  expect(code).toBe(0);
  expect(outputs.toSpliced(3, 1)).toEqual(['./a.txt:x', 'x', 'rm -rf /', 'own']);
});

test('no part of a blocked command runs, and the model is told why', async () => {
  const config = { security: { blocked_commands: ['git push'] } };
  const world = await createWorld({ git: true, files: { a: 'a' }, config });
  const { code, finished } = await world.exec([bash('touch ran; dd if=a of=b'), bash('touch ran; git -C . push')]);
  expect([code, world.exists('ran')]).toEqual([0, false]);
  expect(finished).toMatchObject([
    { status: 'refused', output: expect.stringContaining('dd if= is a blocked command') },
    { status: 'refused', output: expect.stringContaining('security.blocked_commands') },
  ]);
});

test('a protected file that a command names is asked for, and opened for that command alone', async () => {
  const world = await createWorld({ git: true, files: { 'set.sh': 'git config core.pager hidden' } });
  const { asked, outputs } = await attended(world, [bash('git config core.pager named'), bash('sh set.sh')], [yes()]);
  expect(asked).toMatchObject([{ level: 2, reasons: [expect.stringContaining('.git/config')] }]);
  expect(world.sh('git config core.pager')).toBe('named\n');
  expect(outputs[1]).toMatch(/\.git\/config is read-only.*BUGBUSTER_WRITES=\.git\/config;/);
});

test('a file that undo cannot cover is level 3, also where a script changes it', async () => {
  const world = await createWorld({
    git: true,
    files: { '.gitignore': 'data\n', 'grow.sh': 'echo end >> data/big' },
    untracked: { 'data/big': 'x'.repeat(3_000_000) },
    config: { undo: { copy_budget: 1_000_000 } },
  });
  const { asked, outputs } = await attended(
    world,
    [
      bash('cp grow.sh data; sh grow.sh'),
      bash('BUGBUSTER_WRITES=data/big; sh grow.sh; tail -c 5 data/big'),
      bash('git clean -fdxq'),
    ],
    [yes('once', 'cannot be undone'), yes('once', 'cannot be undone')],
  );
  expect(outputs[0]).toContain('BUGBUSTER_WRITES=data/big;');
  expect(outputs[1]).toBe('xend');
  expect(asked.map(({ level }) => level)).toEqual([3, 3]);
  expect(world.exists('data')).toBe(false);
});

test('the model is told why a secret file cannot be changed', async () => {
  const world = await createWorld({ files: { '.env': 'PORT=3000\n' } });
  const { outputs } = await world.exec([bash('echo A=1 >> .env'), bash('rm .env')]);
  for (const output of outputs) expect(output).toContain('.env is a secret or private file');
  expect(outputs).toHaveLength(2);
});

test('after a yes to a system installer, the model is told why it cannot work', async () => {
  const world = await createWorld({ files: { 'apt-get': '#!/bin/sh\nexit 100\n' } });
  world.sh('chmod +x apt-get');
  const { asked, outputs } = await attended(world, [bash('./apt-get install x')], [yes()]);
  expect(asked).toMatchObject([{ level: 2 }]);
  expect(outputs[0]).toContain('ask the user to run this');
});
