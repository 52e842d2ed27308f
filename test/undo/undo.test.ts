import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { bash, edit, write } from '../support/scripted-model.ts';
import { bytesBelow, treeOf } from '../support/tree.ts';
import { createWorld, until } from '../support/world.ts';

const MB = 1024 * 1024;
const lines = (changes = {}) => Array.from({ length: 20 }, (_, n) => `${changes[n + 1] ?? `line ${n + 1}`}\n`).join('');

async function expectToRun(world, ...args) {
  const { code, stdout, stderr } = await world.run(args);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

describe.each([{ user: false }, { user: true }])('undo (unprivileged: $user)', ({ user }) => {
  it('brings back ignored, untracked and dirty files after git clean and git reset', async () => {
    const untracked = { 'data/db.sqlite': 'rows\0', 'note.txt': 'mine', 'a.js': 'dirty' };
    const world = await createWorld({
      user,
      git: true,
      files: { '.gitignore': 'data/\n', 'a.js': 'clean' },
      untracked,
    });
    const { result } = await world.exec([bash('git clean -fdx; git reset --hard')]);
    expect(result.changed).toEqual(['a.js', 'data/db.sqlite', 'note.txt']);
    expect(world.exists('data')).toBe(false);
    await expectToRun(world, 'undo');
    for (const [name, content] of Object.entries(untracked)) expect(world.read(name)).toBe(content);
  });

  it('works with no git, and shows the diff, and redoes', async () => {
    const world = await createWorld({ user, files: { f: 'one\n', g: 'gone\n', empty: '' } });
    const before = treeOf(world.project);
    await world.exec([bash('sed -i s/one/two/ f; rm g empty; touch h')]);
    const after = treeOf(world.project);
    expect(await expectToRun(world, 'diff')).toMatch(/-one\n\+two\n[\s\S]*-gone\n/);
    await expectToRun(world, 'undo');
    expect(treeOf(world.project)).toEqual(before);
    await expectToRun(world, 'redo');
    expect(treeOf(world.project)).toEqual(after);
  });

  it("reverts only the agent's line, and keeps what the user did afterwards", async () => {
    const world = await createWorld({ user, files: { f: lines(), other: 'old' } });
    await world.exec([edit('f', 'line 1\n', 'agent\n')]);
    world.write({ f: lines({ 1: 'agent', 20: 'user' }), other: 'new' });
    await expectToRun(world, 'undo');
    expect([world.read('f'), world.read('other')]).toEqual([lines({ 20: 'user' }), 'new']);
  });

  it('stops at an overlap, and changes nothing', async () => {
    const world = await createWorld({ user, files: { f: lines() } });
    await world.exec([edit('f', 'line 1\n', 'agent\n'), write('new', 'x')]);
    world.write({ f: lines({ 1: 'both' }) });
    const before = treeOf(world.project);
    const { code, stderr } = await world.run(['undo']);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/Conflict[\s\S]*\n {2}f\n/)]);
    expect(treeOf(world.project)).toEqual(before);
  });

  it('restores odd names, modes, links and folders byte for byte', async () => {
    const world = await createWorld({
      user,
      files: { '数据 é.py': 'a', 'a"b.txt': 'b', 'new\nline': 'c', 'dir/x': 'd' },
    });
    world.sh(
      `printf e > $'caf\\xe9'; chmod 755 dir/x; ln -s dir link; mkdir -p empty locked; touch locked/f; chmod 555 locked`,
    );
    const before = treeOf(world.project);
    await world.exec([bash('chmod -R u+w .; rm -rf ./*; mkdir link; ln -s /etc dir; echo x > empty')]);
    expect(treeOf(world.project)).not.toEqual(before);
    await expectToRun(world, 'undo');
    expect(treeOf(world.project)).toEqual(before);
  });

  it('covers what a command hides behind a mode of 000', async () => {
    const world = await createWorld({ user, files: { 'dir/a': 'a', 'dir/b': 'b', c: 'c' } });
    const before = treeOf(world.project);
    await world.exec([bash('rm dir/a; echo x > dir/b; echo y > c; chmod 000 dir/b dir c')]);
    await expectToRun(world, 'undo');
    expect(treeOf(world.project)).toEqual(before);
  });

  it("stays within its quota, through a kill during a snapshot, and leaves the user's .git alone", async () => {
    const quota = 180 * MB;
    const world = await createWorld({ user, git: true, files: { '.gitignore': 'big\n' }, config: { undo: { quota } } });
    world.sh('truncate -s 50M big');
    const git = treeOf(world.path('.git'));
    const change = (n) => bash(`echo ${n} | dd of=big conv=notrunc status=none`);
    for (const n of [1, 2, 3, 4]) {
      if (n === 3) {
        world.model.play([change('killed')]);
        const run = world.start(['exec', 'Change it.']);
        await until(() => world.sh('head -c 6 big') === 'killed');
        run.child.kill('SIGKILL');
        await run.done;
      }
      expect((await world.exec([change(n)])).result.changed).toEqual(['big']);
      expect(bytesBelow(join(world.home, 'undo'))).toBeLessThanOrEqual(quota);
    }
    await expectToRun(world, 'undo');
    expect(world.sh('head -c 2 big')).toBe('3\n');
    expect(treeOf(world.path('.git'))).toEqual(git);
  });
});

describe('what counts as the agent’s change', () => {
  it('leaves alone what the user changes between two tools', async () => {
    const world = await createWorld({ files: { f: lines(), mine: 'old' } });
    const meanwhile = () => {
      world.write({ f: lines({ 1: 'first', 10: 'user' }), mine: 'new', 'made/here': 'x' });
      return bash("sed -i 's/line 20/second/' f");
    };
    const { result } = await world.exec([bash("sed -i '1s/.*/first/' f"), meanwhile]);
    expect(result.changed).toEqual(['f']);
    await expectToRun(world, 'undo');
    expect(['f', 'mine', 'made/here'].map(world.read)).toEqual([lines({ 10: 'user' }), 'new', 'x']);
  });

  it('finds a write through mmap, which no watch reports', async () => {
    const world = await createWorld({ files: { db: 'aaaa' } });
    const script = "import mmap; f = open('db', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0:1] = b'b'; m.flush()";
    const { result } = await world.exec([bash('sleep 0.05'), bash(`python3 -c "${script}"`)]);
    expect([world.read('db'), result.changed]).toEqual(['baaa', ['db']]);
    await expectToRun(world, 'undo');
    expect(world.read('db')).toBe('aaaa');
  });

  it('covers more changes than a watch can queue', async () => {
    const world = await createWorld({ files: { keep: 'x' } });
    const { result } = await world.exec([bash('seq 9000 | xargs touch; echo y > keep'), bash('rm 1')]);
    expect(result.changed).toHaveLength(9000);
    await expectToRun(world, 'undo');
    expect(treeOf(world.project)).toEqual({ '/keep': expect.any(String) });
    expect(world.read('keep')).toBe('x');
  });

  it('covers what a background job changes between calls', async () => {
    const world = await createWorld({ files: { f: 'x' } });
    const later = async () => {
      await until(() => !world.exists('f'));
      return write('g', 'y');
    };
    const { result } = await world.exec([bash('sleep 0.2; rm f; sleep 60', { background: true }), later]);
    expect(result.changed).toEqual(['f', 'g']);
    await expectToRun(world, 'undo');
    expect([world.read('f'), world.exists('g')]).toEqual(['x', false]);
  });

  it('undoes one turn at a time, or with --all the conversation and no other', async () => {
    const world = await createWorld();
    await world.exec([write('earlier', 'x')]);
    await world.exec([write('a/b/one', '1')]);
    await world.exec([write('two', '2')], { args: ['--continue'] });
    await world.exec([bash('echo 3 > two')], { args: ['--continue'] });
    await expectToRun(world, 'undo');
    expect(world.read('two')).toBe('2');
    await expectToRun(world, 'undo', '--all');
    expect(Object.keys(treeOf(world.project))).toEqual(['/earlier']);
    await expectToRun(world, 'redo');
    await expectToRun(world, 'redo');
    expect(['a/b/one', 'two'].map(world.read)).toEqual(['1', '3\n']);
    expect(await expectToRun(world, 'redo')).toContain('nothing to redo');
  });

  it('keeps two agents in one project apart', async () => {
    const [slow, quick] = [await createWorld(), await createWorld()];
    slow.model.play([bash('touch started; until [ -e go ]; do sleep 0.02; done; touch slow')]);
    const running = slow.start(['exec', '--json', 'Slow.']);
    await until(() => slow.exists('started'));
    const args = ['--config', join(quick.home, 'config.yaml')];
    const second = await quick.exec([write('go', '')], { args, cwd: slow.project, env: slow.env });
    const first = JSON.parse((await running.done).stdout.trim().split('\n').at(-1));
    expect([first.changed, second.result.changed]).toEqual([['slow', 'started'], ['go']]);
  });
});

describe('undo and git', () => {
  const state = (world) =>
    world.sh('git for-each-ref; git stash list; git status --short --branch; git fsck --no-dangling');

  it('reverts commits, branches, stashes and the index, after the user has run git status', async () => {
    const world = await createWorld({ git: true, files: { a: '1', b: '1' } });
    world.sh('git branch old; echo 2 > a; git stash -q; echo 3 > b; git add b');
    const before = state(world);
    const command =
      'git stash drop; git branch -D old; git checkout -b new; echo 4 > c; git add -A; git commit -m agent';
    await world.exec([bash(command)]);
    world.sh('touch a b c');
    expect(state(world)).not.toBe(before);
    await expectToRun(world, 'undo');
    expect(state(world)).toBe(before);
  });

  it.each(['rm -rf .git', 'git reflog expire --expire=now --all; git update-ref -d HEAD; git gc --prune=now'])(
    'gives the history back after %s',
    async (command) => {
      const world = await createWorld({ git: true, files: { a: '1' } });
      world.sh('git gc -q; echo 2 > a; git commit -qam second');
      const before = world.sh('git log -p');
      await world.exec([bash(command)]);
      await expectToRun(world, 'undo');
      expect(world.sh('git log -p')).toBe(before);
      expect(state(world)).toContain('## main');
    },
  );

  it('removes a repository that the turn made', async () => {
    const world = await createWorld({ files: { a: '1' } });
    const { outputs } = await world.exec([
      bash('git init -q && git add . && git commit -qm one'),
      bash('git log --format=%s'),
    ]);
    expect(outputs[1]).toBe('one');
    await expectToRun(world, 'undo');
    expect(Object.keys(treeOf(world.project))).toEqual(['/a']);
  });

  it('reverts a commit in a linked worktree, whose refs lie outside the project', async () => {
    const world = await createWorld({ git: true, files: { a: '1' } });
    const cwd = join(world.base, 'linked');
    world.sh(`git worktree add -q ${cwd}`);
    await world.exec([bash('echo 2 > a; git commit -qam agent')], { cwd });
    expect(world.sh('git log --format=%s', cwd)).toBe('agent\nstart\n');
    expect((await world.run(['undo'], { cwd })).code).toBe(0);
    expect(world.sh('git log --format=%s; git status --short', cwd)).toBe('start\n');
  });
});

describe('what undo cannot cover', () => {
  it('names the rebuildable folders, and covers one that no tool rebuilds', async () => {
    const files = {
      'package.json': '{}',
      '.gitignore': 'node_modules\n',
      'node_modules/x': '1',
      'other/node_modules/y': '2',
    };
    const world = await createWorld({ files });
    await world.exec([bash('rm -r node_modules other')]);
    expect(await expectToRun(world, 'undo')).toMatch(/Not covered.*: node_modules\n/);
    expect(world.read('other/node_modules/y')).toBe('2');
  });

  it('does not let a command pass data off as rebuildable', async () => {
    const world = await createWorld({ files: { 'target/data': 'precious' } });
    await world.exec([bash('touch Cargo.toml; echo target > .gitignore')]);
    await world.exec([bash('rm -r target')]);
    await expectToRun(world, 'undo');
    expect(world.read('target/data')).toBe('precious');
  });

  it('keeps a file that is over the budget read-only, and asks at level 3 to replace it', async () => {
    const world = await createWorld({ config: { undo: { copy_budget: 2 * MB } } });
    world.sh('mkdir data; yes | head -c 3000000 > data/big');
    const sneaky = `python3 -c "import os; open('data/b' + 'ig', 'w')"; python3 -c "import os; os.remove('data/b' + 'ig')"`;
    const { finished, result, events } = await world.exec([bash(sneaky), write('data/big', 'x')]);
    expect(finished[0].status).toBe('failed');
    expect(result.outcome).toBe('blocked');
    expect(events.find(({ type }) => type === 'permission.requested')).toMatchObject({ level: 3, scopes: ['once'] });
    expect(world.read('data/big')).toHaveLength(3_000_000);
  });

  it('saves a large file that the turn made before it removes it', async () => {
    const world = await createWorld({ config: { undo: { copy_budget: 2 * MB } } });
    await world.exec([bash('yes | head -c 3000000 > big')]);
    await expectToRun(world, 'undo');
    expect(world.exists('big')).toBe(false);
    await expectToRun(world, 'redo');
    expect(world.read('big')).toHaveLength(3_000_000);
  });
});

it('covers a secret file that a command changes where no sandbox can start', async () => {
  const config = { agent: { permissions: { bash: 'auto-approve' } } };
  const world = await createWorld({ config, files: { '.env': 'PORT=1' } });
  world.sh(`mkdir ../bin; printf '#!/bin/sh\\nexit 1\\n' > ../bin/bwrap; chmod +x ../bin/bwrap`);
  await world.exec([bash('rm .env')], { env: { PATH: `${world.base}/bin:${world.env.PATH}` } });
  expect(world.exists('.env')).toBe(false);
  await expectToRun(world, 'undo');
  expect(world.read('.env')).toBe('PORT=1');
});
