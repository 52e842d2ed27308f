import { UsageError } from '../base/errors.ts';
import { nearestName } from '../base/nearest-name.ts';
import { type Config, PROVIDER_TYPES, type ProviderEntry } from '../config/schema.ts';
import { Stop } from '../protocol/events.ts';
import type { Location } from '../protocol/messages.ts';
import { choicePath, configuredProvider, rememberedChoice } from './choice.ts';
import { findModel, listModels } from './embedded/model-store.ts';
import { furthest, isFurther } from './location.ts';
import type { Model, Opening, Provider, Route } from './model.ts';
import { type Candidate, type OpenContext, openModel } from './open-model.ts';

export interface RouteOptions extends OpenContext {
  config: Config;
  /** `--model` */
  model?: string;
  /** How to open the trusted node of that name, if there is one. */
  nodeNamed?(name: string): ((candidate: Candidate, opening: Opening) => Promise<Model>) | undefined;
}

/** The provider that the settings and `--model` choose, or else the one that was agreed to at the first run. */
export function providerNameFor({
  config,
  home,
  model,
}: Pick<RouteOptions, 'config' | 'home' | 'model'>): string | undefined {
  const configured = configuredProvider(config);
  if (configured) return configured;
  const remembered = rememberedChoice(home)?.name;
  return model !== undefined && (!remembered || findModel(home, model)) ? 'embedded' : remembered;
}

/** Throws where no model is chosen. Nothing is contacted, and no variable is read, until a provider is opened. */
export function routeFor(options: RouteOptions): Route {
  const { config, home, model } = options;
  const name = providerNameFor(options);
  if (!name) throw new Stop('blocked', howToChoose(home));
  const remembered = config.providers[name] ? undefined : rememberedChoice(home);
  const isRemembered = remembered?.name === name;
  const nodeOf = (named: string) =>
    Object.hasOwn(config.providers, named) || named === remembered?.name ? undefined : options.nodeNamed?.(named);
  const entryFor = (named: string): ProviderEntry => (nodeOf(named) ? { location: 'lan' } : entryOf(named, config));
  const entry = isRemembered ? remembered.entry : entryFor(name);
  // Naming both the provider and the model is a choice of its own.
  const restsOnYes = isRemembered && !(config.default_provider && model);
  let firstIsAt: Location = 'device';

  const provider = (candidate: Candidate): Provider => {
    const node = nodeOf(candidate.name);
    const open: Provider['open'] = (opening) => node?.(candidate, opening) ?? openModel(candidate, options, opening);
    return { name: candidate.name, entry: candidate.entry, open };
  };
  const first = provider({
    name,
    entry: { ...entry, model: model ?? entry.model },
    admit(location) {
      assertAllowed(name, location, config);
      if (restsOnYes && location !== 'device') {
        throw new UsageError(
          `${name} was agreed to as a model on this device, but it is ${location} now, so no prompt was sent. ` +
            `To use it all the same, pass --provider and --model. To choose again, delete ${choicePath(home)}.`,
        );
      }
      firstIsAt = location;
    },
  });
  const fallbacks = [...new Set(config.fallback_providers)]
    .filter((fallback) => fallback !== name)
    .map((fallback) =>
      provider({
        name: fallback,
        entry: entryFor(fallback),
        admit(location, stated) {
          assertAllowed(fallback, location, config);
          if (!isFurther(location, furthest(stated, firstIsAt))) return;
          throw new UsageError(
            `${fallback} turns out to be ${location}, further away than its entry says, so no prompt was sent. ` +
              `To allow that, set providers.${fallback}.location to ${location}.`,
          );
        },
      }),
    );
  return [first, ...fallbacks];
}

function entryOf(name: string, { providers }: Config): ProviderEntry {
  const wellKnown = PROVIDER_TYPES.find((type) => type === name);
  const given = Object.hasOwn(providers, name) ? providers[name] : undefined;
  if (given || wellKnown) return { ...given, type: given?.type ?? wellKnown };
  const names = [...new Set([...Object.keys(providers), ...PROVIDER_TYPES])];
  const nearest = nearestName(name, names);
  const advice = nearest
    ? `Did you mean "${nearest}"?`
    : `Choose one of: ${names.join(', ')}. For another machine, first run: bugbuster nodes trust NAME`;
  throw new UsageError(`There is no provider "${name}". ${advice}`);
}

function assertAllowed(name: string, location: Location, { security }: Config): void {
  const rule = security.profile === 'strict' ? 'the strict profile' : security.device_only && 'security.device_only';
  if (!rule || location === 'device') return;
  throw new UsageError(
    `${name} runs its model off this device (${location}), which ${rule} forbids, so no prompt was sent. ` +
      'Choose a model on this device with --provider or --model.',
  );
}

function howToChoose(home: string): string {
  const [pulled] = listModels(home);
  return [
    'No model is chosen yet, and nobody is here to agree to one. Run this once in a terminal, or name a model:',
    '  bugbuster exec --provider ollama --model NAME "the task"',
    pulled
      ? `  bugbuster exec --provider embedded --model ${pulled.name} "the task"`
      : '  bugbuster models pull && bugbuster exec --provider embedded "the task"',
    `Any other server takes an entry under providers in ${home}/config.yaml.`,
  ].join('\n');
}
