import { homedir } from 'node:os';
import { join } from 'node:path';
import { hasTokenShape } from '../../secrets/token-shapes.ts';
import type { Invocation } from './invocations.ts';
import type { Arguments } from './options.ts';
import { readSettings, settingValues, upwards } from './settings-file.ts';
import { targetOf, type Use } from './targets.ts';

/** A package manager's call, and the user's environment. */
export interface Asking extends Arguments, Pick<Invocation, 'program' | 'cwd' | 'variables'> {
  env: NodeJS.ProcessEnv;
}

const inHome = ({ env }: Asking, path: string): string => readSettings(join(env.HOME || homedir(), path));
const inProject = ({ cwd }: Asking, name: string): string[] => upwards(cwd).map((at) => readSettings(join(at, name)));
const urlsIn = (text: string): string[] => text.match(/https?:\/\/[^\s"'<>,|]+/g) ?? [];

/** The first of these variables that is set, by the command itself or else by the user. */
function variable({ variables, env }: Asking, ...names: string[]): string | undefined {
  return [...names.map((name) => variables.get(name)), ...names.map((name) => env[name])].find(Boolean);
}

/** `settings` are the variables that lead the sandboxed tool to the same registry. No login goes with them. */
function use(urls: readonly string[], settings: Record<string, string | undefined> = {}): Use {
  const safe = Object.entries(settings).flatMap(([name, value]) => {
    const bare = value?.replace(/\/\/[^/\s]*@/g, '//').replace(/\?\S*/g, '');
    return bare && !hasTokenShape(bare) && !/\$\{|\0/.test(bare) ? [[name, bare]] : [];
  });
  return { hosts: urls.flatMap((url) => targetOf(url, 443)), installs: true, env: Object.fromEntries(safe) };
}

export function npmRegistries(asking: Asking): Use {
  const files = [...inProject(asking, '.npmrc'), inHome(asking, '.npmrc')];
  const yarn = asking.program === 'yarn' ? [...inProject(asking, '.yarnrc.yml'), ...inProject(asking, '.yarnrc')] : [];
  const named = variable(asking, 'npm_config_registry', 'NPM_CONFIG_REGISTRY');
  const [configured] = [
    ...asking.values('--registry'),
    named ?? [],
    ...yarn.map((text) => urlsIn(/^(?:npmRegistryServer:|registry) .*/m.exec(text)?.[0] ?? '')),
    ...files.map((text) => settingValues(text, /^registry$/).slice(-1)),
  ].flat();
  const scoped = files.flatMap((text) => settingValues(text, /^@[\w.-]+:registry$/));
  const usual = ['registry.invalid', ...(asking.program === 'yarn' ? ['registry.invalid'] : [])];
  // The sandbox has a stand-in for the user's .npmrc.
  return use([...(configured ? [configured] : usual), ...scoped], {
    npm_config_registry: asking.env.npm_config_registry ?? asking.env.NPM_CONFIG_REGISTRY,
  });
}

export function pythonIndexes(asking: Asking): Use {
  const isPip = /^pip/.test(asking.program);
  const prefix = isPip ? 'PIP' : 'UV';
  const named = variable(asking, 'PIP_CONFIG_FILE');
  const files = isPip
    ? [
        named ? readSettings(named) : '',
        inHome(asking, '.config/pip/pip.conf'),
        inHome(asking, '.pip/pip.conf'),
        readSettings('/etc/pip.conf'),
      ]
    : [...inProject(asking, 'uv.toml'), inHome(asking, '.config/uv/uv.toml')];
  const setting = (name: string): string | undefined =>
    variable(asking, `${prefix}_${name.toUpperCase().replaceAll('-', '_')}`) ??
    files.flatMap((text) => settingValues(text, new RegExp(`^${name.replaceAll('-', '[-_]')}$`)))[0];
  const index = asking.values('-i --index-url --default-index')[0] ?? setting('default-index') ?? setting('index-url');
  const extra = urlsIn(setting('extra-index-url') ?? '');
  const sources = (isPip ? [] : inProject(asking, 'pyproject.toml'))
    .flatMap((text) => text.split(/^(?=\[)/m))
    .filter((table) => /^\[\[tool\.(?:uv\.index|poetry\.source|pdm\.source)\]\]/.test(table));
  const further = [...asking.values('--extra-index-url --index -f --find-links'), ...sources].flatMap(urlsIn);
  const usual = !index || index.startsWith('https://registry.invalid/') ? ['registry.invalid', 'registry.invalid'] : [index];
  return use([...usual, ...extra, ...further], {
    [`${prefix}_INDEX_URL`]: index,
    [`${prefix}_EXTRA_INDEX_URL`]: extra.join(' '),
    PIP_TRUSTED_HOST: setting('trusted-host'),
  });
}

export function goProxies(asking: Asking): Use {
  const setting = (name: string): string | undefined =>
    variable(asking, name) ?? settingValues(inHome(asking, '.config/go/env'), new RegExp(`^${name}$`))[0];
  const [proxy = 'https://registry.invalid', sums] = [setting('GOPROXY'), setting('GOSUMDB')];
  const urls = urlsIn(proxy);
  return use([...urls, ...(urls.length === 0 || sums === 'off' ? [] : ['registry.invalid'])], {
    GOPROXY: proxy,
    GOSUMDB: sums,
  });
}

export function cargoRegistries(asking: Asking): Use {
  const home = asking.env.CARGO_HOME;
  const own = home ? readSettings(join(home, 'config.toml')) : inHome(asking, '.cargo/config.toml');
  const text = [...inProject(asking, '.cargo/config.toml'), own].join('\n');
  return use(['registry.invalid', 'registry.invalid', ...settingValues(text, /^(?:registry|index)$/).flatMap(urlsIn)]);
}

export function mavenRepositories(asking: Asking): Use {
  const settings = inHome(asking, '.m2/settings.xml').replace(/<!--.*?-->/gs, '');
  const mirrors = [...settings.matchAll(/<url>([^<]*)</g)].flatMap(([, url = '']) => urlsIn(url));
  const gradle = asking.program.startsWith('gradle') ? ['registry.invalid', 'registry.invalid'] : [];
  return use(['registry.invalid', ...gradle, ...mirrors]);
}

export function gemSources(asking: Asking): Use {
  const inGemfile = inProject(asking, 'Gemfile').flatMap((text) => text.match(/^source .*/gm) ?? []);
  const urls = [...asking.values('-s --source'), ...inGemfile].flatMap(urlsIn);
  const usual = urls.length === 0 || urls.some((url) => url.startsWith('https://registry.invalid'));
  return use([...(usual ? ['registry.invalid', 'registry.invalid'] : []), ...urls]);
}

/** For a package manager whose settings are not read. */
export function usually(...hosts: string[]): () => Use {
  return () => use(hosts);
}
