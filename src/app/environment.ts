import { openHome } from '../base/home.ts';
import { type ConfigPlaces, type LoadedConfig, loadConfig } from '../config/load-config.ts';
import { type ConfigFile, defaultConfig, type PermissionMode } from '../config/schema.ts';
import { secretsOf } from '../models/keys.ts';
import { Redactor } from '../secrets/redactor.ts';
import { environmentSecrets } from '../secrets/secret-values.ts';
import { locateProject, type Project } from '../workspace/project.ts';

/** The common flags. */
export interface Options {
  dir?: string;
  config?: string;
  provider?: string;
  model?: string;
  permissionMode?: PermissionMode;
  profile?: 'standard' | 'strict';
  env?: NodeJS.ProcessEnv;
}

/** Where bugbuster is running, and with what settings. */
export interface Environment extends LoadedConfig {
  project: Project;
  home: string;
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
}

export function placesOf({ dir = '.', env = process.env, ...options }: Options): ConfigPlaces {
  const flags: ConfigFile = {
    default_provider: options.provider,
    agent: { permission_mode: options.permissionMode },
    security: { profile: options.profile },
  };
  return { ...locateProject(dir, env), home: openHome(env), env, file: options.config, flags };
}

/** Throws where the configuration is wrong, or the project's is not trusted. */
export function loadEnvironment(options: Options): Environment {
  const places = placesOf(options);
  return environmentOf(places, loadConfig(places));
}

/** With the default settings, for work in which no configuration has a say. */
export function bareEnvironment(options: Options): Environment {
  return environmentOf(placesOf(options), { config: defaultConfig(), origins: new Map() });
}

export function environmentOf({ root, cwd, home, env }: ConfigPlaces, loaded: LoadedConfig): Environment {
  const { providers, server, web } = loaded.config;
  const redactor = new Redactor();
  const keys = Object.values(providers).flatMap((entry) => secretsOf(entry ?? {}, env));
  const tokens = [server.lan_token, loaded.config.mcp_serve.token, web.search.api_key].filter(
    (token) => !token.includes('${'),
  );
  for (const value of [...environmentSecrets(env), ...keys, ...tokens]) redactor.add(value);
  return { ...loaded, project: { root, cwd }, home, env, redactor };
}
