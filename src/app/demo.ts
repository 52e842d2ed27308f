import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Failure } from '../base/errors.ts';
import { packageFile } from '../base/installation.ts';
import { loadConfig } from '../config/load-config.ts';
import { rememberedChoice } from '../models/choice.ts';
import { catalogEntry, demoCandidates } from '../models/embedded/catalog.ts';
import { findModel } from '../models/embedded/model-store.ts';
import { locationOf } from '../models/location.ts';
import { providerNameFor } from '../models/route.ts';
import { type Environment, environmentOf, type Options, placesOf } from './environment.ts';
import type { Machine } from './machine.ts';
import { providerEntry } from './model-choice.ts';
import { bestPulledModel, type SetupClient, setUpModel } from './model-setup.ts';

export interface DemoClient extends SetupClient {
  /** There is no sandbox to be had. Throws, unless somebody is there to approve each command. */
  onNoSandbox(failure: Failure): void;
}

export interface Demo {
  /** Its project is the scratch copy, and its default provider the chosen one. */
  environment: Environment;
  /** What `--model` would be. */
  model?: string;
}

/** Copies the bundled example to a scratch folder, and installs what fixing it takes. */
export async function prepareDemo(machine: Machine, options: Options, client: DemoClient): Promise<Demo> {
  const root = realpathSync.native(mkdtempSync(join(tmpdir(), 'bugbuster-demo-')));
  try {
    cpSync(packageFile('examples', 'invoice'), root, { recursive: true });
    // The temporary folder may lie in a repository, which must not become the project.
    const places = { ...placesOf({ ...options, dir: root }), root };
    const environment = environmentOf(places, loadConfig(places));
    const { config, home } = environment;
    const provider = chooseProvider(environment, options);
    config.default_provider = provider;
    // What a server turns out to be, and every fallback, is held to this as well.
    if (!options.provider && !options.model) config.security.device_only = true;

    // macOS has its sandbox built in.
    if (config.security.sandbox !== 'container' && process.platform !== 'darwin') await setUpSandbox(machine, client);
    if (typeOf(provider, environment) !== 'embedded') return { environment, model: options.model };
    const named = options.model ?? config.providers[provider]?.model ?? agreedModel(home) ?? bestPulledModel(home);
    const choices = named === undefined ? demoCandidates().map(({ name }) => name) : [named];
    return { environment, model: await setUpModel(machine, choices, client) };
  } catch (error) {
    rmSync(root, { recursive: true, force: true });
    throw error;
  }
}

async function setUpSandbox(machine: Machine, client: DemoClient): Promise<void> {
  try {
    await machine.run('install-sandbox', undefined, client);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    client.onNoSandbox(error);
  }
}

function chooseProvider(environment: Environment, { provider, model }: Options): string {
  const { config, home } = environment;
  if (provider) return provider;
  if (model)
    return catalogEntry(model) || findModel(home, model)
      ? 'embedded'
      : (providerNameFor({ config, home, model }) ?? '');
  const { default_provider, providers, fallback_providers } = config;
  const others = Object.keys(providers).filter((name) => !fallback_providers.includes(name));
  const names = [default_provider, ...others, rememberedChoice(home)?.name ?? '', ...Object.keys(providers)];
  return names.find((name) => isOnDevice(name, environment)) ?? 'embedded';
}

/** The embedded model that the first run remembered, unless it has been removed since. */
function agreedModel(home: string): string | undefined {
  const { type, model } = rememberedChoice(home)?.entry ?? {};
  return type === 'embedded' && model !== undefined && findModel(home, model) ? model : undefined;
}

function typeOf(provider: string, environment: Environment): string {
  return providerEntry(provider, environment).type ?? provider;
}

function isOnDevice(provider: string, environment: Environment): boolean {
  const { location, base_url: url } = providerEntry(provider, environment);
  if (location) return location === 'device';
  if (url !== undefined) return URL.canParse(url) && locationOf(new URL(url)) === 'device';
  return ['embedded', 'ollama', 'foundry_local'].includes(typeOf(provider, environment));
}
