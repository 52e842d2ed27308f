import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../base/decode-text.ts';
import { ifExists } from '../base/errors.ts';

export interface ProjectCommand {
  argv: string[];
  /** The absolute paths of the files that decide what it runs. Some may not exist yet. */
  definedIn: string[];
}

type Commands = Record<string, ProjectCommand>;

const MAX_MANIFEST_BYTES = 1024 * 1024;
const PYTHON_TEST = /^test_?.*\.py$|_test\.py$/;
const PYTEST_FILES = ['pytest.ini', '.pytest.ini', 'pyproject.toml', 'tox.ini', 'setup.cfg', 'conftest.py'];

/** A folder's `test`, `lint` and `build` commands. The first kind of project that has tests gives all three. */
export function detectCommands(folder: string): Commands {
  const found = [node, cargo, go, maven, python].map((detect) => detect(folder));
  return found.find(({ test }) => test) ?? found.find((commands) => Object.keys(commands).length > 0) ?? {};
}

/** The scripts of a folder's package.json. */
export function packageScripts(folder: string): Record<string, string> {
  try {
    const scripts = Object.entries(JSON.parse(manifest(folder, 'package.json')).scripts);
    return Object.fromEntries(scripts.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
  } catch {
    return {};
  }
}

/** Empty for anything but a small regular file: a link could lead out of the project. */
export function manifest(folder: string, name: string): string {
  const path = join(folder, name);
  const stats = ifExists(() => lstatSync(path));
  return stats?.isFile() && stats.size <= MAX_MANIFEST_BYTES ? decodeText(readFileSync(path)) : '';
}

function defined(folder: string, files: string[], commands: Record<string, string[] | false>): Commands {
  const definedIn = files.map((name) => join(folder, name));
  return Object.fromEntries(
    Object.entries(commands).flatMap(([name, argv]) => (argv ? [[name, { argv, definedIn }]] : [])),
  );
}

function node(folder: string): Commands {
  const { test, lint, build } = packageScripts(folder);
  // npm runs the scripts of any package manager that makes a node_modules folder.
  const manager = existsSync(join(folder, '.pnp.cjs')) ? 'yarn' : 'npm';
  return defined(folder, ['package.json', manager === 'npm' ? '.npmrc' : '.yarnrc.yml'], {
    test: !!test && !test.includes('no test specified') && [manager, 'test'],
    lint: !!lint && [manager, 'run', 'lint'],
    build: !!build && [manager, 'run', 'build'],
  });
}

function cargo(folder: string): Commands {
  if (!manifest(folder, 'Cargo.toml')) return {};
  return defined(folder, ['Cargo.toml', '.cargo/config.toml'], {
    test: ['cargo', 'test'],
    lint: ['cargo', 'clippy'],
    build: ['cargo', 'build'],
  });
}

function go(folder: string): Commands {
  if (!manifest(folder, 'go.mod')) return {};
  return defined(folder, ['go.mod'], {
    test: ['go', 'test', './...'],
    lint: ['go', 'vet', './...'],
    build: ['go', 'build', '-o', '/dev/null', './...'],
  });
}

function maven(folder: string): Commands {
  if (!manifest(folder, 'pom.xml')) return {};
  return defined(folder, ['pom.xml', '.mvn/maven.config'], {
    test: ['mvn', '-B', 'test'],
    build: ['mvn', '-B', 'compile'],
  });
}

function python(folder: string): Commands {
  const testsIn = (inner: string): string[] =>
    (ifExists(() => readdirSync(join(folder, inner))) ?? []).filter((name) => PYTHON_TEST.test(name));
  const home = ['.', 'tests', 'test'].find((inner) => testsIn(inner).length > 0);
  const namesPytest =
    ['pytest.ini', '.pytest.ini', 'conftest.py', 'tests/conftest.py'].some((name) => existsSync(join(folder, name))) ||
    [...PYTEST_FILES, 'requirements.txt', 'requirements-dev.txt'].some((name) => /pytest/.test(manifest(folder, name)));
  if (home === undefined && !namesPytest) return {};

  const isUnittest = (name: string): boolean => {
    const text = manifest(folder, join(home ?? '.', name));
    return name.startsWith('test') && text.includes('TestCase') && !/pytest|^def test/m.test(text);
  };
  const unittest = home !== undefined && !namesPytest && testsIn(home).every(isUnittest);
  // Discovery only enters folders that are packages.
  const start = home && home !== '.' && !existsSync(join(folder, home, '__init__.py')) ? ['discover', '-s', home] : [];
  const interpreter = ['.venv/bin/python', 'venv/bin/python'].find((path) => existsSync(join(folder, path)));
  const run = [interpreter ?? 'python3', '-m'];
  const ruff = manifest(folder, 'ruff.toml') || manifest(folder, 'pyproject.toml').includes('[tool.ruff');
  return {
    ...defined(folder, PYTEST_FILES, { test: [...run, ...(unittest ? ['unittest', ...start] : ['pytest'])] }),
    ...defined(folder, ['ruff.toml', 'pyproject.toml'], { lint: !!ruff && [...run, 'ruff', 'check', '--no-cache'] }),
  };
}
