import { readdirSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { isInside } from '../../base/is-inside.ts';
import { manifest } from '../project-commands.ts';
import type { TestCommand } from '../test-command.ts';

const anyOf = (...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join('|')})$`, 'i');

const TEST_FOLDER = anyOf(
  '(?:.*[-_])?test(?:s|data|cases)?',
  'specs?|e2e|fixtures?|snapshots|goldens?',
  '__(?:tests?|mocks|snapshots|fixtures)__',
);
const TEST_FILE = anyOf(
  '(?:.*[-_.])?tests?\\.\\w+|.*[-_.]spec\\.\\w+|tests?[-_.].*\\.\\w+',
  '.*\\.(?:snap|golden|expected)(?:\\.\\w+)?|(?:expected|fixtures?)(?:[-_].*)?\\.\\w+',
);
const JAVA_TEST = /^Test[A-Z]\w*\.(?:java|kt)$|(?:Tests?|TestCase|[a-z]IT)\.(?:java|kt)$/;

/** Whatever decides which tests run, how they are compiled, and what lint and build accept. */
const SETTING_FILE = anyOf(
  'package(?:-lock)?\\.json|pnpm-.*\\.yaml|yarn\\.lock|\\.pnp\\..*|[jt]sconfig.*\\.json|biome\\.jsonc?|node\\.config\\.json',
  '(?:jest|vitest|vite|babel|eslint|karma|playwright|ava)\\.(?:.*\\.)?(?:config|conf|setup|workspace|projects)\\..*',
  'setup-?tests?\\..*|global-?(?:setup|teardown)\\..*|\\.[\\w-]+rc(?:\\..*)?|\\.[\\w-]*ignore|\\.gitattributes',
  'conftest\\.py|\\.?pytest\\.(?:ini|toml)|pyproject\\.toml|tox\\.ini|setup\\.(?:cfg|py)|\\.?ruff\\.toml|noxfile\\.py',
  '(?:site|user)customize\\.py|.*\\.(?:pth|pyc)|(?:_?pytest|unittest|pluggy|doctest)\\.py|\\.(?:python|node|tool)-versions?',
  'go\\.(?:mod|sum|work)|cargo\\.(?:toml|lock)|build\\.rs|rust-toolchain.*|\\.?clippy\\.toml',
  'pom\\.xml|mvnw|gradlew|.*\\.gradle(?:\\.kts)?|junit-platform\\.properties|(?:gnu)?makefile|justfile|.*\\.mk',
);
const SETTING_FOLDER = anyOf(
  'node_modules|\\.?venv|site-packages|vendor|__pycache__|\\.cargo|\\.mvn|\\.yarn',
  '_?pytest|unittest|pluggy|(?:site|user)customize|.*\\.(?:dist|egg)-info',
);

/** The scripts that a command line starts or preloads, as opposed to the files that it merely names. */
const STARTED = [
  /(?:^|[\s;&|(/])(?:(?:ba|z|da)?sh|node|tsx|python[\d.]*|ruby|perl|php)'?(?:\s+(?!-c\b|--check|-n\b)-[\w=-]+)*\s+(?!-)/,
  /(?:^|[;&|(\n])\s*(?=[^\s;&|]*\/)/,
  /\s(?:(?:node|mocha)\s+-r|make\s+-f|--require|--import|--loader|--config|--test-reporter)[\s=]+/,
].map(({ source }) => new RegExp(`${source}(?:'([^']+)'|"([^"]+)"|([^\\s;&|()<>'"]+))`, 'g'));

/** Where Jest and Vitest are told of files to run beside the tests. */
const RUNNER_SETTINGS = /^(?:package\.json|(?:jest|vitest|vite)\.config\..*)$/;
const SET_UP = /(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|reporters)["']?\s*:\s*(\[[^\]]*|.*)/g;

export type Role = 'test' | 'setting' | 'source';

/** Tells the code under test from all that judges it. Only the first may change in a fix. */
export class TestFiles {
  readonly #root: string;
  readonly #cwd: string;
  readonly #named = new Map<string, Role>();

  constructor({ root, cwd }: { root: string; cwd: string }, commands: readonly TestCommand[]) {
    this.#root = root;
    this.#cwd = cwd;
    for (const { text } of commands) {
      const started = STARTED.flatMap((pattern) => [...text.matchAll(pattern)]);
      for (const [, single, double, bare = ''] of started) this.add(single ?? double ?? bare, 'test');
    }
    const settings = readdirSync(cwd).flatMap((name) => (RUNNER_SETTINGS.test(name) ? [manifest(cwd, name)] : []));
    for (const [, value = ''] of settings.join('\n').matchAll(SET_UP)) {
      for (const path of value.replaceAll('<rootDir>', '.').match(/[\p{IDC}./-]+/gu) ?? []) this.add(path, 'setting');
    }
  }

  add(path: string, role: Role): void {
    this.#named.set(resolve(this.#cwd, path), role);
  }

  roleOf(path: string): Role {
    const folders = relative(isInside(this.#cwd, path) ? this.#cwd : this.#root, path).split('/');
    const name = folders.pop() ?? '';
    if (SETTING_FILE.test(name) || folders.some((folder) => SETTING_FOLDER.test(folder))) return 'setting';
    if (TEST_FILE.test(name) || JAVA_TEST.test(name) || folders.some((folder) => TEST_FOLDER.test(folder)))
      return 'test';
    return this.#named.get(path) ?? 'source';
  }
}
