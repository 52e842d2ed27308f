import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useBubblewrap } from '../commands/bubblewraps.ts';
import { bash } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const NODE = {
  'package.json': JSON.stringify({
    name: 'sample',
    version: '1.0.0',
    scripts: { test: 'node --test' },
    dependencies: { 'is-number': '7.0.0' },
  }),
  'sample.test.js': "require('node:test')('a number', () => require('node:assert').ok(require('is-number')(5)));\n",
};
const PYTHON = {
  'pyproject.toml':
    '[project]\nname = "sample"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six==1.16.0", "pytest"]\n',
  'test_sample.py': 'import six\n\ndef test_text():\n    assert six.ensure_str(b"a") == "a"\n',
};
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
const INSTALL_PNPM = 'npm install -g --prefix ~/.local pnpm@10';
const INSTALL_UV = `python3 -m venv ~/.local/share/pipx/venvs/uv; ~/.local/share/pipx/venvs/uv/bin/pip install uv
  ln -s ~/.local/share/pipx/venvs/uv/bin/uv ~/.local/bin`;

/** `fill` runs outside the sandbox, with the network. `installs` marks work that needs a cache it can write to. */
const PROJECTS = [
  {
    name: 'npm',
    files: NODE,
    fill: 'npm install; rm -rf node_modules',
    command: 'npm ci --offline && npm test',
    passed: /pass 1/,
    installs: true,
  },
  {
    name: 'pnpm, installed',
    files: NODE,
    fill: `${INSTALL_PNPM}; pnpm install`,
    command: 'pnpm test',
    passed: /pass 1/,
  },
  {
    name: 'pnpm, from its store',
    files: NODE,
    fill: `${INSTALL_PNPM}; pnpm install; rm -rf node_modules`,
    command: 'pnpm install --offline && pnpm test',
    passed: /pass 1/,
    installs: true,
  },
  {
    name: 'yarn through corepack',
    files: NODE,
    fill: `npm install -g --prefix ~/.local corepack@0.31; npm pkg set packageManager=yarn@1.22.22
      yarn install --registry "$(npm config get registry)"; rm -rf node_modules`,
    command: 'yarn install --offline && yarn test',
    passed: /pass 1/,
    installs: true,
  },
  {
    name: 'pip, in an active virtualenv',
    files: PYTHON,
    venv: 'envs/sample',
    fill: 'python3 -m venv ~/envs/sample; ~/envs/sample/bin/pip install six==1.16.0 pytest',
    command: 'pip check && pytest -q',
    passed: /1 passed/,
  },
  {
    name: 'pip, for the user',
    files: PYTHON,
    fill: 'python3 -m pip install --user --break-system-packages --ignore-installed six==1.16.0 pytest',
    command: '~/.local/bin/pytest -q && python3 -c "import six; print(six.__file__)"',
    passed: /1 passed.*\.local\/lib/s,
  },
  {
    name: 'uv, installed',
    files: PYTHON,
    fill: `${INSTALL_UV}; uv sync`,
    command: 'uv run pytest -q',
    passed: /1 passed/,
  },
  {
    name: 'uv, from its cache',
    files: PYTHON,
    fill: `${INSTALL_UV}; uv sync; rm -rf .venv`,
    command: 'uv run --offline pytest -q',
    passed: /1 passed/,
    installs: true,
  },
  {
    name: 'Go',
    files: {
      'go.mod': 'module sample\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n',
      'sample_test.go':
        'package sample\n\nimport (\n"testing"\n"github.com/google/uuid"\n)\n\n' +
        'func TestLength(t *testing.T) { if len(uuid.NewString()) != 36 { t.Fail() } }\n',
    },
    fill: 'go mod tidy; go test ./...',
    command: 'go test -count=1 ./...',
    passed: /^ok\s+sample/,
  },
  {
    name: 'Rust',
    files: {
      'Cargo.toml': '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\nitoa = "1"\n',
      'src/lib.rs': '#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(5), "5"); }\n',
    },
    fill: 'cargo fetch',
    command: 'cargo test',
    passed: /1 passed/,
  },
  {
    name: 'Maven, filled through a mirror',
    files: {
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion>
        <groupId>sample</groupId><artifactId>sample</artifactId><version>1</version>
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies><dependency>
          <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
        </dependency></dependencies>
        <build><plugins>${plugin('compiler', '3.13.0')}${plugin('surefire', '3.2.5')}</plugins></build></project>`,
      'src/test/java/SampleTest.java':
        'public class SampleTest { @org.junit.Test public void adds() { org.junit.Assert.assertEquals(2, 1 + 1); } }',
    },
    fill: `mkdir ~/.m2; central=$(mvn -B -X validate | sed -n 's/.*central (\\(http[^,]*\\),.*/\\1/p' | head -1)
      echo "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>$central</url></mirror></mirrors></settings>" \\
        > ~/.m2/settings.xml
      MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME" mvn -B test; rm -rf target`,
    command: 'mvn -B test',
    passed: /Tests run: 1, Failures: 0.*BUILD SUCCESS/s,
  },
];

const LIST_HOME = "find ~ -path ~/.bugbuster -prune -o -printf '%p %s %m %T@\\n' | sort | sha256sum";

test.each(PROJECTS)('$name builds and tests offline, and leaves the home folder as it was', async (project) => {
  const world = await createWorld({
    files: { ...project.files, '.gitignore': 'node_modules\n.venv\ntarget\n.pytest_cache\n__pycache__\n' },
    git: true,
  });
  const inHome = (path) => join(world.userHome, path);
  Object.assign(world.env, {
    PATH: `${inHome('.local/bin')}:${process.env.PATH}`,
    // As root, Yarn would otherwise keep its cache outside the home folder.
    YARN_CACHE_FOLDER: inHome('.cache/yarn'),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    PYENV_ROOT: process.env.PYENV_ROOT ?? join(homedir(), '.pyenv'),
  });
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(?:npm_|XDG_|CARGO_HOME|GO(?:PATH|.*CACHE))/.test(name),
  );
  execFileSync('bash', ['-ec', `mkdir -p ~/.local/bin; ${project.fill}`], {
    cwd: world.project,
    env: { ...Object.fromEntries(inherited), ...world.env },
    stdio: 'pipe',
    encoding: 'utf8',
  });
  if (project.venv) {
    Object.assign(world.env, {
      VIRTUAL_ENV: inHome(project.venv),
      PATH: `${inHome(project.venv)}/bin:${world.env.PATH}`,
    });
  }
  world.sh('git add -A && git commit -q --allow-empty -m locked');
  const before = world.sh(LIST_HOME);
  const { PATH } = world.env;

  for (const kind of [
    'as installed',
    'without overlays',
    ...(project.installs ? [] : ['without overlays or nesting']),
  ]) {
    world.env.PATH = PATH;
    useBubblewrap(world, kind);
    const { outputs, result } = await world.exec([bash(project.command, { timeout: 600 })]);
    expect(result.outcome, result.reason).toBe('done');
    expect(outputs[0], kind).toMatch(project.passed);
    expect(outputs[0], kind).not.toContain('[Exit code');
    expect(world.sh('git status --porcelain'), kind).toBe('');
    expect(world.sh(LIST_HOME), kind).toBe(before);
    world.sh(project.installs ? 'git clean -qfdx' : 'rm -rf target');
  }
});
