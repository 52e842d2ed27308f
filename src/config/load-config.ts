import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { ifExists, UsageError } from '../base/errors.ts';
import { JsonStore } from '../base/json-store.ts';
import { type LoadedFile, readConfigFile } from './config-file.ts';
import { isPlainObject, isStricter, leavesOf, looseningSettings } from './loosening.ts';
import { type Config, type ConfigFile, defaultConfig } from './schema.ts';
import { resolveVariables } from './variables.ts';

export const PROJECT_FILE = 'bugbuster.yaml';

export interface ConfigPlaces {
  home: string;
  root: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The file named with `--config`. */
  file?: string;
  flags: ConfigFile;
}

export interface LoadedConfig {
  /** `${VAR}` is filled in, but for the entries of `providers`, `mcp` and `commands`, which are resolved when they are used. */
  config: Config;
  /** Where each setting that is not a default came from. */
  origins: Map<string, string>;
}

export interface UntrustedFile extends LoadedFile {
  settings: string[];
}

export class UntrustedProject extends UsageError {
  constructor({ path, settings }: UntrustedFile) {
    const keys = settings.map((setting) => `  ${setting.slice(0, setting.indexOf(': '))}`);
    super(
      `${path} is not trusted, or has changed since it was, and it sets:\n${keys.join('\n')}\n` +
        'Nothing was run. Read the file, then accept it with: bugbuster trust',
    );
  }
}

/** The path of each trusted project file, with the digest of the contents that were accepted. */
export function trustStore(home: string): JsonStore<string> {
  return new JsonStore(join(home, 'trust.json'));
}

/** Where a project's files may lie: at its top, and in each folder down to the one that bugbuster was started in. */
export function projectFilePaths({ root, cwd }: Pick<ConfigPlaces, 'root' | 'cwd'>): string[] {
  const above = cwd === root ? [] : projectFilePaths({ root, cwd: dirname(cwd) });
  return [...above, join(cwd, PROJECT_FILE)];
}

/** The user's file, then the project's, then `--config`, then flags. `onUntrusted` must throw, or the file applies. */
export function loadConfig(
  places: ConfigPlaces,
  onUntrusted: (file: UntrustedFile) => void = (file) => {
    throw new UntrustedProject(file);
  },
): LoadedConfig {
  let config = defaultConfig();
  const origins = new Map<string, string>();
  const apply = (values: ConfigFile, origin: string): void => {
    config = withLayer(config, values);
    for (const [key] of leavesOf(values)) origins.set(key.join('.'), origin);
  };

  const named = places.file === undefined ? undefined : readConfigFile(resolve(places.file));
  if (places.file !== undefined && !named) throw new UsageError(`--config names ${places.file}, which does not exist.`);

  const user = readUsualFile(join(places.home, 'config.yaml'), named);
  if (user) apply(user.values, user.path);
  for (const path of projectFilePaths(places)) {
    if (named && ifExists(() => realpathSync(path)) === realpathSync(named.path)) continue;
    const file = readUsualFile(path, named);
    if (!file) continue;
    const settings = looseningSettings(file.values, config, places.root);
    if (settings.length > 0 && trustStore(places.home).get(path) !== file.digest) onUntrusted({ ...file, settings });
    apply(file.values, path);
  }
  if (named) apply(named.values, named.path);
  apply(places.flags, 'the command line');

  for (const key of ['default_provider', 'fallback_providers', 'tools', 'security'] as const) {
    Object.assign(config, { [key]: resolveVariables(config[key], key, places.env) });
  }
  return { config, origins };
}

/** To pass over the other common spelling would be to run without what the file forbids. */
function readUsualFile(path: string, named: LoadedFile | undefined): LoadedFile | undefined {
  const file = readConfigFile(path);
  const misnamed = path.replace(/yaml$/, 'yml');
  if (!file && misnamed !== named?.path && existsSync(misnamed))
    throw new UsageError(`${misnamed} is not read under that name. Rename it to ${path}`);
  return file;
}

function withLayer(config: Config, layer: ConfigFile): Config {
  const mode = layer.agent?.permission_mode;
  // `--permission-mode deny` must mean it, whatever rules an earlier file gave for single tools.
  const kept = Object.entries(config.agent.permissions).filter(([, rule]) => !mode || !isStricter(mode, rule));
  const merged = merge(
    { ...config, agent: { ...config.agent, permissions: Object.fromEntries(kept) } },
    layer,
  ) as Config;
  merged.security.blocked_commands = [...config.security.blocked_commands, ...(layer.security?.blocked_commands ?? [])];
  return merged;
}

function merge(base: unknown, layer: unknown): unknown {
  if (!isPlainObject(base) || !isPlainObject(layer)) return layer ?? base;
  const names = new Set([...Object.keys(base), ...Object.keys(layer)]);
  return Object.fromEntries([...names].map((name) => [name, merge(base[name], layer[name])]));
}
