import { homedir } from 'node:os';
import { join } from 'node:path';
import { defaultUrl } from 'registry-url';
import { hasTokenShape } from '../../secrets/token-shapes.ts';
import type { Invocation } from './invocations.ts';
import type { Arguments } from './options.ts';
import { readSettings, settingValues, upwards } from './settings-file.ts';
import { targetOf, type Use } from './targets.ts';
import { UNKNOWN } from './words.ts';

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
  const hosts = urls.length > 0 ? urls.flatMap((url) => targetOf(url, 443)) : [UNKNOWN];
  return { hosts, installs: true, env: Object.fromEntries(safe) };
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
  // The sandbox has a stand-in for the user's .npmrc.
  return use([configured || defaultUrl, ...scoped], {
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
  return use([...urlsIn(index ?? ''), ...extra, ...further], {
    [`${prefix}_INDEX_URL`]: index,
    [`${prefix}_EXTRA_INDEX_URL`]: extra.join(' '),
    PIP_TRUSTED_HOST: setting('trusted-host'),
  });
}

export function goProxies(asking: Asking): Use {
  const setting = (name: string): string | undefined =>
    variable(asking, name) ?? settingValues(inHome(asking, '.config/go/env'), new RegExp(`^${name}$`))[0];
  const proxy = setting('GOPROXY');
  return use(urlsIn(proxy ?? ''), { GOPROXY: proxy, GOSUMDB: setting('GOSUMDB') });
}

export function cargoRegistries(asking: Asking): Use {
  const home = asking.env.CARGO_HOME;
  const own = home ? readSettings(join(home, 'config.toml')) : inHome(asking, '.cargo/config.toml');
  const text = [...inProject(asking, '.cargo/config.toml'), own].join('\n');
  return use(settingValues(text, /^(?:registry|index)$/).flatMap(urlsIn));
}

export function mavenRepositories(asking: Asking): Use {
  const settings = inHome(asking, '.m2/settings.xml').replace(/<!--.*?-->/gs, '');
  const mirrors = [...settings.matchAll(/<url>([^<]*)</g)].flatMap(([, url = '']) => urlsIn(url));
  return use(mirrors);
}

export function gemSources(asking: Asking): Use {
  const inGemfile = inProject(asking, 'Gemfile').flatMap((text) => text.match(/^source .*/gm) ?? []);
  const urls = [...asking.values('-s --source'), ...inGemfile].flatMap(urlsIn);
  return use(urls);
}

/** For a package manager whose settings are not read. */
export function unread(): Use {
  return use([]);
}
