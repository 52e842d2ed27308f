import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Invocation, located } from './invocations.ts';
import { entryFor, isOneOf, readArguments } from './options.ts';
import * as registries from './registries.ts';
import { upwards } from './settings-file.ts';
import { targetOf, type Use } from './targets.ts';

interface Manager {
  /** Its options that take a value, where that matters. */
  valued?: string;
  /** The subcommands, of one or two words, that fetch. `-` is none at all, and `*` is any. */
  fetches: string;
  /** The subcommands that run a package, and fetch it only if the project lacks it. */
  runs?: string;
  /** The subcommands that send data to the registry, or bring text from it. */
  talks?: string;
  /** Options that make it fetch, whatever the subcommand. */
  refresh?: string;
  /** Options, beside `--offline`, that keep it from fetching. */
  offline?: string;
  hosts(asking: registries.Asking): Use;
}

const NPM = {
  valued: '-C -F -p -w --cwd --dir --filter --loglevel --package --prefix --registry --workspace',
  offline: '--no --no-install',
  hosts: registries.npmRegistries,
};
const PYTHON = {
  valued:
    '-c -e -f -i -r -t --default-index --directory --extra-index-url --find-links --index --index-url --project --python',
  offline: '--no-index',
  hosts: registries.pythonIndexes,
};

/** Builds and tests are left out: they work from the caches, and the model is told how to ask where they do not. */
const MANAGERS: Record<string, Manager> = {
  'npm pnpm yarn bun': {
    ...NPM,
    fetches: 'install i in add ci clean-install it install-test update up upgrade dedupe fetch create dlx',
    runs: 'exec x',
    talks: 'publish unpublish view info show search outdated audit ping',
  },
  'npx pnpx bunx': { ...NPM, fetches: '', runs: '*' },
  pip: { ...PYTHON, fetches: 'install download wheel', talks: 'index' },
  uv: {
    ...PYTHON,
    fetches: 'add sync lock pip:install pip:sync pip:compile tool:install tool:run tool:upgrade',
    refresh: '--with',
  },
  uvx: { ...PYTHON, fetches: '*' },
  'poetry pipenv pdm': { ...PYTHON, fetches: 'add install update lock sync' },
  pipx: { ...PYTHON, fetches: 'install inject run upgrade' },
  cargo: {
    valued: '-C -Z --config',
    fetches: 'add fetch install update vendor generate-lockfile',
    offline: '--frozen --path --list',
    hosts: registries.cargoRegistries,
  },
  go: { valued: '-C', fetches: 'get mod:download mod:tidy', hosts: registries.goProxies },
  'mvn mvnw': {
    valued: '-D -P -T -f -pl -rf -s',
    fetches: 'dependency:get dependency:go-offline dependency:resolve dependency:resolve-plugins archetype:generate',
    refresh: '-U --update-snapshots',
    offline: '-o',
    hosts: registries.mavenRepositories,
  },
  'gradle gradlew': { fetches: 'dependencies', refresh: '--refresh-dependencies', hosts: registries.mavenRepositories },
  gem: {
    valued: '-s -v --source',
    fetches: 'install i update fetch',
    offline: '-l --local',
    hosts: registries.gemSources,
  },
  'bundle bundler': { fetches: '- install add update', offline: '--local', hosts: registries.gemSources },
  composer: {
    fetches: 'install update require',
    hosts: registries.unread,
  },
  dotnet: { fetches: 'restore tool:install', hosts: registries.unread },
  'conda mamba micromamba': {
    fetches: 'install create update env:create',
    hosts: registries.unread,
  },
};

const unversioned = (program: string): string => program.replace(/^pip[\d.]+$/, 'pip');

export function installUse({ program, args, cwd, variables }: Invocation, env: NodeJS.ProcessEnv): Use | undefined {
  const manager = entryFor(MANAGERS, unversioned(program));
  if (!manager) return undefined;
  const given = readArguments(args, manager.valued, manager.runs === '*');
  const { has, values } = given;
  // `cargo +nightly add`
  const operands = given.operands.filter((word) => !word.startsWith('+'));
  const [first = '-', second] = operands;
  if (has(`--offline ${manager.offline}`) || (first === '-' && has('-v -V -h'))) return undefined;

  const folder = values('-C --cwd --dir --prefix --directory --project').reduce(located, cwd);
  const isAsked = (names = ''): boolean =>
    isOneOf(names, first) || isOneOf(names, `${first}:${second}`) || (names === '*' && first !== '-');
  const toRun = values('-p --package')[0] ?? (manager.runs === '*' ? first : second);
  const fetches =
    isAsked(manager.fetches) ||
    (manager.refresh !== undefined && has(manager.refresh)) ||
    (isAsked(manager.runs) && !isOneOf('pnpm yarn', program) && toRun !== undefined && !isInstalled(toRun, folder)) ||
    (program === 'yarn' && first === '-') ||
    (program === 'go' && isOneOf('install run', first) && second?.includes('@')) ||
    (program.startsWith('mvn') && operands.some((goal) => isOneOf(manager.fetches, goal)));
  if (!fetches && !isAsked(manager.talks)) return undefined;

  const use = manager.hosts({ ...given, program, cwd: folder, variables, env });
  const urls = [...(manager.runs === '*' ? [first] : operands), ...values('-e -r --git')].filter((word) =>
    /^(?:git\+)?https?:\/\//.test(word),
  );
  return { ...use, hosts: [...use.hosts, ...urls.flatMap((url) => targetOf(url))], installs: Boolean(fetches) };
}

function isInstalled(name: string, cwd: string): boolean {
  const places = [`node_modules/.bin/${name}`, `node_modules/${name}/package.json`];
  return upwards(cwd).some((folder) => places.some((place) => existsSync(join(folder, place))));
}

const LINKING: Record<string, [subcommands: string, folder: string]> = {
  pnpm: ['install i add remove rm uninstall update up prune dedupe rebuild', 'node_modules/.pnpm'],
  uv: ['add remove sync venv pip:install pip:uninstall pip:sync', '.venv/lib'],
  pip: ['install uninstall', '.venv/lib'],
};

/** The folder, filled with hard links into a store, that an install would change. */
export function installWrites({ program, args, cwd }: Invocation): string[] {
  const [subcommands, inner] = entryFor(LINKING, unversioned(program)) ?? [];
  if (!subcommands || !inner) return [];
  const { operands, values } = readArguments(args, `${NPM.valued} ${PYTHON.valued}`);
  if (!isOneOf(subcommands, operands[0]) && !isOneOf(subcommands, operands.slice(0, 2).join(':'))) return [];
  const folders = upwards(values('-C --dir --directory --project').reduce(located, cwd));
  return folders
    .map((folder) => join(folder, inner))
    .filter(existsSync)
    .slice(0, 1);
}
