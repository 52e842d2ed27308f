import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bash } from '../support/scripted-model.ts';
import { createWorld, USERS, writeFiles } from '../support/world.ts';
import { useBubblewrap } from './bubblewraps.ts';

const PRIVATE = ['made', 'up', 'private', 'words'].join('-');
const SHOW_HOME = 'grep -Rs --exclude-dir=.bugbuster private-words ~; echo end';

function install(world, programs) {
  for (const [name, script] of Object.entries(programs)) {
    writeFiles(world.userHome, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(world.userHome, name), 0o755);
  }
}

function addToPath(world, ...folders) {
  world.env.PATH = [...folders.map((folder) => join(world.userHome, folder)), world.env.PATH].join(':');
}

describe.each(USERS)('as $name', ({ user }) => {
  test('finds the programs of version managers, and where links on PATH lead', async () => {
    const world = await createWorld({ user });
    install(world, {
      '.nvm/versions/node/v1/lib/node_modules/a/cli': 'echo nvm',
      '.local/share/fnm/node-versions/v1/installation/bin/b': 'echo fnm',
      '.pyenv/shims/c': 'exec ~/.pyenv/versions/3/bin/c',
      '.pyenv/versions/3/bin/c': 'echo pyenv',
      '.sdkman/candidates/java/17/bin/d': 'echo sdkman',
      '.local/share/pipx/venvs/e/bin/e': 'echo pipx',
      'apps/f/bin/f': 'cat ~/apps/f/lib/name',
      'miniconda3/bin/g': 'cat ~/miniconda3/share/name',
      'envs/h/bin/h': 'cat "$VIRTUAL_ENV/lib/name"',
      'jdk/bin/i': 'cat "$JAVA_HOME/conf/name"',
      '.asdf/shims/j': 'cat ~/.tool-versions',
    });
    world.sh(
      `mkdir -p .nvm/versions/node/v1/bin .local/{bin,state/fnm} {apps/f,envs/h,jdk,miniconda3}/lib jdk/conf
      mkdir miniconda3/{conda-meta,share}; touch jdk/release envs/h/pyvenv.cfg
      ln -s ../lib/node_modules/a/cli .nvm/versions/node/v1/bin/a
      ln -s ~/.local/share/fnm/node-versions/v1/installation .local/state/fnm/1
      ln -s 17 .sdkman/candidates/java/current
      ln -s ~/.local/share/pipx/venvs/e/bin/e ~/apps/f/bin/f .local/bin
      echo linked > apps/f/lib/name; echo conda > miniconda3/share/name; echo venv > envs/h/lib/name
      echo jdk > jdk/conf/name; echo asdf > .tool-versions`,
      world.userHome,
    );
    addToPath(world, '.nvm/versions/node/v1/bin', '.local/state/fnm/1/bin', '.pyenv/shims', '.asdf/shims');
    addToPath(world, '.sdkman/candidates/java/current/bin', '.local/bin', 'miniconda3/bin', 'envs/h/bin');
    Object.assign(world.env, { VIRTUAL_ENV: join(world.userHome, 'envs/h'), JAVA_HOME: join(world.userHome, 'jdk') });

    const { outputs } = await world.exec([
      bash('a; b; c; d; e; f; g; h; "$JAVA_HOME/bin/i"; j'),
      bash('touch ~/.pyenv/shims/c'),
    ]);
    expect(outputs[0].split('\n')).toEqual('nvm fnm pyenv sdkman pipx linked conda venv jdk asdf'.split(' '));
    expect(outputs[1]).toContain('Read-only file system');
  });

  test('a folder on PATH opens up its programs and nothing else', async () => {
    const world = await createWorld({ user });
    install(world, { 'bin/one': 'echo one', 'Downloads/two': 'echo two', 'work/app/bin/three': 'echo three' });
    const names = `notes.txt lib/a bin/.env bin/deploy.pem bin/.git/config bin/old/a Downloads/taxes.txt .ssh/bin/a
      work/app/.git/config work/app/lib/a work/app/src/a .local/share/keyrings/a`.split(/\s+/);
    writeFiles(world.userHome, Object.fromEntries(names.map((name) => [name, PRIVATE])));
    world.sh('mkdir .local/bin; ln -s ~/notes.txt ~/work bin', world.userHome);
    addToPath(world, '.', '..', 'bin', 'Downloads', 'work/app/bin', '.ssh/bin', '.local/bin');

    const { outputs } = await world.exec([bash('one; two; three'), bash(SHOW_HOME)]);
    expect(outputs).toEqual(['one\ntwo\nthree', 'end']);
  });

  test('a link that a command leaves on PATH opens up nothing', async () => {
    const world = await createWorld({ user });
    install(world, { 'private/bin/script': `echo ${PRIVATE}` });
    world.env.PATH = `${world.path('bin')}:${world.path('tools')}:${world.env.PATH}`;
    await world.exec([bash('mkdir bin; ln -s ~/private/bin/script bin; ln -s ~/private/bin tools')]);
    expect(world.exists('tools')).toBe(true);
    expect((await world.exec([bash(SHOW_HOME)])).outputs).toEqual(['end']);
  });

  test.each(['as installed', 'without overlays', 'without overlays or nesting'])(
    'with a bubblewrap %s, caches are readable and stay unchanged, and credentials are hidden',
    async (kind) => {
      const world = await createWorld({ user });
      useBubblewrap(world, kind);
      const remote = `[remote "origin"]\nurl = https://me:${PRIVATE}@git.example.com/a\n`;
      writeFiles(world.userHome, {
        '.cargo/registry/crate': 'cached\n',
        '.npm/_cacache/package': 'cached\n',
        '.npm/_logs/last.log': PRIVATE,
        '.npmrc': `registry=https://npm.example.com/\n//npm.example.com/:_authToken=${PRIVATE}\n`,
        '.cargo/credentials.toml': PRIVATE,
        '.cargo/config.toml': `[registries.own]\nindex = "sparse+https://example.com/"\ntoken = "${PRIVATE}"\n`,
        '.cargo/git/db/a/config': remote,
        '.cache/uv/git-v0/db/a/.git/config': remote,
        'go/pkg/mod/cache/vcs/a/config': remote,
        '.m2/repository/jar': 'cached\n',
        '.m2/settings.xml': PRIVATE,
        '.gradle/caches/jar': 'cached\n',
        '.gradle/gradle.properties': PRIVATE,
        '.config/pip/pip.conf': PRIVATE,
        '.pypirc': PRIVATE,
        '.nvm/versions/node/v1/etc/npmrc': PRIVATE,
      });

      const { outputs } = await world.exec([
        bash('cat ~/.cargo/registry/crate ~/.m2/repository/jar ~/.npmrc; id -u'),
        bash(SHOW_HOME),
        bash('cd ~/.cargo/registry && echo changed > crate && touch new && cat crate ~/.npm/_cacache/package'),
      ]);
      expect(outputs[0]).toBe(`cached\ncached\nregistry=https://npm.example.com/\n${world.sh('id -u').trim()}`);
      expect(outputs[1]).toBe('end');
      expect(outputs[2]).toMatch(kind.includes('nesting') ? /Read-only file system/ : /^changed\ncached$/);
      expect(readdirSync(join(world.userHome, '.cargo/registry'))).toEqual(['crate']);
      expect(readFileSync(join(world.userHome, '.cargo/registry/crate'), 'utf8')).toBe('cached\n');
    },
  );
});
