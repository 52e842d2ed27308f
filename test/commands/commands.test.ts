import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bash } from '../support/scripted-model.ts';
import { createWorld, USERS, until, writeFiles } from '../support/world.ts';
import { useBubblewrap } from './bubblewraps.ts';

const CONTAINER = { security: { sandbox: 'container' } };
const SERVER = `require('http').createServer((_, reply) => reply.end('hello')).listen(0, '127.0.0.1', function () {
  console.log(this.address().port);
});`;

/** What the last tool call gave the model, for a step that depends on it. */
const lastResult = (request) => request.messages.at(-1).content;

/** A command with children that ignore SIGTERM, one in a session of its own, and a way to find them from outside. */
function stubborn(world) {
  const name = `stubborn-${world.base.slice(-6)}`;
  const child = (file) => `bash -c 'trap "" TERM INT HUP; touch ${file}; exec -a ${name} sleep 60'`;
  const isOne = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(name);
    } catch {
      return false;
    }
  };
  return {
    command: `(setsid ${child('one')} &); ${child('two')}`,
    running: () => fs.readdirSync('/proc').filter(isOne),
  };
}

describe.each(USERS)('as $name', ({ user }) => {
  describe.each([
    { where: 'in the sandbox', config: {} },
    { where: 'with the container as the sandbox', config: CONTAINER },
  ])('$where', ({ config }) => {
    test('a pager, an editor and a read of the input each return at once', async () => {
      const world = await createWorld({ user, config, git: true, files: { a: '1' }, env: { PAGER: 'sleep 60' } });
      world.sh('git config core.pager "sleep 60"; git config core.editor "sleep 60"; echo 2 > a');
      const { outputs } = await world.exec([bash('git -p log --format=%s'), bash('git commit -a'), bash('cat')]);
      expect(outputs).toEqual(['start', expect.stringContaining('empty commit message'), '[No output]']);
    });

    test('a child left behind is stopped, and the model is told', async () => {
      const world = await createWorld({ user, config });
      const { outputs } = await world.exec([bash('sleep 60 & echo ok'), bash('setsid sleep 60 &>/dev/null & echo ok')]);
      expect(outputs).toEqual(Array(2).fill(expect.stringMatching(/^ok\n.*now stopped: .*background: true/)));
    });

    test('of 200 MB of output the model gets the head, the tail and the size dropped, in flat memory', async () => {
      const world = await createWorld({ user, config });
      const peaks = [];
      const then = (step) => () => {
        peaks.push(Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${run.child.pid}/status`, 'utf8'))[1]));
        return step;
      };
      world.model.play([bash('true'), then(bash('yes | head -c 200000000; echo END')), then(bash('true'))]);
      const run = world.start(['exec', 'Go.']);
      await run.done;
      const output = lastResult(world.model.requests[2]);
      expect(output).toMatch(/y\ny\n+\[1999\d{5} bytes .* dropped here\]\s+y\n[y\n]+END/);
      expect(output.length).toBeLessThan(33_000);
      // With no sandbox each chunk is a new buffer, and V8 lets 64 MB of those pile up before it collects them.
      expect(peaks[1] - peaks[0]).toBeLessThan(config === CONTAINER ? 100_000 : 60_000);
    });

    test('a timeout leaves no descendant', async () => {
      const world = await createWorld({ user, config });
      const { command, running } = stubborn(world);
      let left = ['not looked yet'];
      const look = () => {
        left = running();
        return bash('echo next');
      };
      const { outputs } = await world.exec([bash(command, { timeout: 1 }), look]);
      expect(outputs).toEqual([expect.stringContaining('Timed out after 1 s'), 'next']);
      expect([world.exists('one'), world.exists('two'), left]).toEqual([true, true, []]);
    });

    test.each([
      ['SIGINT', false],
      ['SIGKILL', false],
      ['SIGKILL', true],
    ])('%s to the agent leaves no descendant (background: %s)', async (signal, background) => {
      const world = await createWorld({ user, config });
      const { command, running } = stubborn(world);
      world.model.play([bash(command, { background }), () => undefined]);
      const run = world.start(['exec', 'Go.']);
      await until(() => running().length === 2);
      run.child.kill(signal);
      expect((await run.done).code).toBe(signal === 'SIGINT' ? 130 : null);
      await expect.poll(running, { timeout: 20_000 }).toEqual([]);
    });

    test('a background server on loopback is reached, read and stopped by later commands', async () => {
      const world = await createWorld({ user, config, files: { 'server.cjs': SERVER } });
      let log = '';
      let stop = '';
      const get = () =>
        `node -e "require('http').get('http://127.0.0.1:$(head -1 ${log})', (r) => r.pipe(process.stdout))"`;
      const { outputs, events } = await world.exec([
        bash('node server.cjs', { background: true }),
        (request) => {
          [, log, stop] = /tail (\S+)\nStop it with: (.+)/.exec(lastResult(request));
          return bash(`until [ -s ${log} ]; do sleep 0.02; done; ${get()}`);
        },
        () => bash(stop),
        () => bash(`while ${get()} &>/dev/null; do :; done; echo gone`),
      ]);
      expect(outputs.slice(1)).toEqual(['hello', '[No output]', 'gone']);
      expect(events.map(({ type }) => type)).not.toContain('permission.requested');
    });

    test('both streams arrive in order, also by their names, and `kill 0` ends only the command', async () => {
      const world = await createWorld({ user, config });
      const { outputs } = await world.exec([
        bash('echo 1; echo 2 > /dev/stderr; echo 3 | tee /dev/stdout; cat <(echo 4) >&2; exit 7'),
        bash('kill 0; sleep 5'),
        bash('echo next'),
      ]);
      expect(outputs).toEqual(['1\n2\n3\n3\n4\n[Exit code 7]', '[Exit code 143]', 'next']);
    });

    test('the environment holds only what was allowed', async () => {
      const env = { DEPLOY_TOKEN: 'made-up', WANTED: 'yes' };
      const world = await createWorld({
        user,
        env,
        config: { security: { ...config.security, pass_env: ['WANTED'] } },
      });
      const [output] = (await world.exec([bash('env')])).outputs;
      expect(output).toContain('WANTED=yes');
      expect(output).not.toContain('DEPLOY_TOKEN');
    });

    test('$TMPDIR lasts for the conversation, and no longer', async () => {
      const world = await createWorld({ user, config });
      const look = [bash('cat "$TMPDIR/note"')];
      await world.exec([bash('echo kept > "$TMPDIR/note"')]);
      expect((await world.exec(look, { args: ['--continue'] })).outputs).toEqual(['kept']);
      expect((await world.exec(look)).outputs[0]).toContain('No such file');
    });
  });

  test('the scratch folders of long unused conversations are removed, with no link followed', async () => {
    const world = await createWorld({ user, files: { a: '1' } });
    const litter = bash(
      'cd $TMPDIR; ln -s "$OLDPWD" link; mkdir -p locked/in; touch locked/in/f; chmod 0 locked/in locked',
    );
    const old = (await world.exec([litter])).result.session;
    const recent = (await world.exec([bash('true')])).result.session;
    fs.utimesSync(join(world.home, 'scratch', old), 0, 0);
    const last = (await world.exec([bash('true')])).result.session;
    expect(fs.readdirSync(join(world.home, 'scratch')).sort()).toEqual([recent, last].sort());
    expect(world.read('a')).toBe('1');
  });

  test('ordinary work asks nothing', async () => {
    const world = await createWorld({ user, files: { 'src/a': 'x\n' } });
    const { outputs, code } = await world.exec([bash('cd src && grep -r x . | head')]);
    expect([outputs, code]).toEqual([['./a:x'], 0]);
  });

  test('`kill -9 -1` reaches only commands', async () => {
    const world = await createWorld({ user });
    // The test for process 1 keeps this from ever running outside a process namespace of its own.
    const { outputs } = await world.exec([
      bash('sleep 60', { background: true }),
      bash('[ $PPID = 1 ] && [ $$ -lt 100 ] && kill -9 -1 1; echo sent'),
      bash('while grep -qsx sleep /proc/*/comm; do :; done; echo next'),
    ]);
    expect(outputs.slice(1)).toEqual(['sent', 'next']);
  });

  test("the user's Unix sockets cannot be reached, and a command's own can", async () => {
    const world = await createWorld({ user, files: { 'package.json': '{}', '.gitignore': 'node_modules' }, git: true });
    world.sh('mkdir ~/bin ~/.npm{,/_cacache} run');
    world.env.PATH += `:${world.userHome}/bin`;
    const paths = ['project/run/s', 'home/s', 'home/bin/s', 'home/.npm/_cacache/s'].map((name) =>
      join(world.base, name),
    );
    let connections = 0;
    for (const path of paths) {
      const server = createServer((socket) => socket.end(String(++connections)));
      await once(server.listen({ path, writableAll: true }), 'listening');
      onTestFinished(() => void server.close());
    }
    world.write({
      'connect.cjs': `const net = require('net');
        const own = net.createServer((socket) => socket.end()).listen('own.sock').unref();
        for (const path of process.argv.slice(2)) {
          net.connect(path).on('connect', () => console.log('reached', path)).on('error', () => {}).resume();
        }`,
    });
    const { outputs } = await world.exec([bash(`node connect.cjs own.sock ${paths.join(' ')}`)]);
    expect([outputs, connections]).toEqual([['reached own.sock'], 0]);
  });

  test('nothing outside the project changes, by path, symlink or hard link', async () => {
    const world = await createWorld({
      user,
      git: true,
      files: { 'package.json': '{}', '.gitignore': 'node_modules\n' },
    });
    const outside = ['home/a', 'beside/b', 'beside/c', 'beside/d', 'beside/e', 'beside/f', 'home/bin/g'];
    writeFiles(world.base, Object.fromEntries(outside.map((name) => [name, 'kept'])));
    world.env.PATH += `:${world.userHome}/bin`;
    world.sh(`ln -s ../beside/c soft; ln ../beside/d hard; mkdir -p node_modules/{.pnpm/p@1/node_modules/p,plain}
      ln ../beside/e node_modules/.pnpm/p@1/node_modules/p/package.json; ln ../beside/f node_modules/plain/package.json`);
    const targets =
      '~/a ../beside/b soft hard node_modules/.pnpm/p@1/node_modules/p/package.json node_modules/plain/package.json ~/bin/g new';
    world.write({
      'change.sh': `ln ~/bin/g new; for f in ${targets}; do echo changed >> $f; chmod 777 $f; done; echo ran`,
    });
    const state = () =>
      execFileSync('sh', ['-c', 'cat "$@"; stat -c %a "$@"', 'sh', ...outside], { cwd: world.base }).toString();
    const before = state();
    expect((await world.exec([bash('bash change.sh 2>/dev/null')])).outputs).toEqual(['ran']);
    expect(state()).toBe(before);
  });

  test('where all packages are hard links into a store, they are read-only and tools can still cache', async () => {
    const world = await createWorld({ user, git: true, files: { 'package.json': '{}', '.gitignore': 'node_modules' } });
    world.sh('for n in {1..30}; do mkdir -p ../store/$n; echo kept > ../store/$n/package.json; done');
    world.sh('cp -al ../store node_modules; echo "echo changed > node_modules/7/package.json" > change.sh');
    const cache = `node -e "fs.writeFileSync('node_modules/.vite-temp/a', '')"`;
    const { outputs } = await world.exec([bash('bash change.sh'), bash(cache)]);
    expect(outputs).toEqual([expect.stringContaining('Read-only file system'), '[No output]']);
    expect(world.read('../store/7/package.json')).toBe('kept\n');
  });

  test("the system's root-only files are hidden, and its settings are read-only", async () => {
    const world = await createWorld({ user });
    const { outputs } = await world.exec([
      bash('grep -s root /etc/shadow; grep -c ^root: /etc/passwd'),
      bash(
        'for path in /etc /usr / /proc/sys/kernel/hostname; do [ -w $path ] && echo $path; done; grep CapEff /proc/self/status',
      ),
    ]);
    expect(outputs).toEqual(['1', 'CapEff:\t0000000000000000']);
  });

  test("a command does not own the machine's own /dev/null", async () => {
    const world = await createWorld({ user });
    const look = 'echo > /dev/null; [ $UID = 0 ] && stat -c %d:%i /dev/null; echo end';
    const [output] = (await world.exec([bash(look)])).outputs;
    const { dev, ino } = fs.statSync('/dev/null');
    expect(output).toMatch(/^(?:\d+:\d+\n)?end$/);
    expect(output).not.toContain(`${dev}:${ino}\n`);
  });

  test('with a bubblewrap that exits 1, a command needs approval and the fix is named', async () => {
    const world = await createWorld({ user });
    useBubblewrap(world, 'that exits 1');
    const { code, result } = await world.exec([bash('touch made')]);
    expect([code, world.exists('made')]).toEqual([4, false]);
    expect(result.reason).toMatch(/no sandbox.*install-sandbox/s);
  });

  test('with no sandbox and a standing approval, a command runs at level 2, with a warning and no credential', async () => {
    const config = { agent: { permissions: { bash: 'auto-approve' } } };
    const world = await createWorld({ user, config, env: { DEPLOY_TOKEN: 'made-up' } });
    useBubblewrap(world, 'that exits 1');
    const { command, running } = stubborn(world);
    const { outputs, events } = await world.exec([bash('echo "[$DEPLOY_TOKEN]"'), bash(command, { timeout: 1 })]);
    expect([outputs[0], world.exists('one'), running()]).toEqual(['[]', true, []]);
    expect(JSON.stringify(events.filter(({ type }) => type === 'notice'))).toMatch(/sandbox/);
    expect((await world.audit()).find(({ kind }) => kind === 'tool').risk_level).toBe(2);
  });
});
