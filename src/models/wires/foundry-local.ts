import { execFile } from 'node:child_process';
import { findProgram } from '../../base/find-program.ts';
import { ModelError } from '../wire.ts';
import { type Listed, listedFacts } from './compat-facts.ts';
import type { FormatFactory, ServerContext } from './format.ts';
import { listOf } from './json.ts';
import { chatCompletions } from './openai-compat.ts';
import { Server } from './server.ts';

/** The first is for version 0.10 and later. Neither starts the service. */
const STATUS_COMMANDS = [
  ['server', 'status', '-o', 'json'],
  ['service', 'status'],
];
const STATUS_MS = 10_000;
const LOOPBACK_ORIGIN = /http:\/\/(?:127\.0\.0\.1|localhost|\[::1\]):\d{1,5}(?![\w.@:])/;
const START = 'Start it with `foundry server start` (`foundry service start` before version 0.10).';

/** The address of Foundry Local, whose port changes at each start. */
export async function findFoundry({ env, untrusted, signal, recordProgram }: ServerContext): Promise<string> {
  const program = findProgram('foundry', env, untrusted);
  if (!program) {
    const next = "Install Foundry Local, or set the provider's base_url.";
    throw new ModelError(`There is no \`foundry\` on PATH to ask for its port. ${next}`, { kind: 'unreachable' });
  }
  const { HOME, TMPDIR, XDG_RUNTIME_DIR, DOTNET_ROOT } = env;
  const options = {
    cwd: '/',
    env: { HOME, TMPDIR, XDG_RUNTIME_DIR, DOTNET_ROOT, PATH: '/usr/bin:/bin' },
    timeout: STATUS_MS,
    signal,
  };
  for (const args of STATUS_COMMANDS) {
    recordProgram([program, ...args]);
    const output = await new Promise<string>((resolve) => {
      execFile(program, args, options, (error, stdout) => resolve(error ? '' : stdout)).stdin?.end();
    });
    signal.throwIfAborted();
    const [origin] = LOOPBACK_ORIGIN.exec(output) ?? [];
    if (origin) return `${origin}/v1`;
  }
  throw new ModelError(`Foundry Local is not running. ${START}`, { kind: 'unreachable' });
}

/** Newer versions list their whole catalog at `/v1/models`, and answer only for the models that are named here. */
export async function loadedModels(server: Server, signal: AbortSignal): Promise<unknown[] | undefined> {
  const loaded = await server.probe('../models/loaded', signal);
  return Array.isArray(loaded) ? loaded : undefined;
}

/** Chat Completions, in Foundry Local's spelling. */
export const foundryLocal: FormatFactory = (url, entry) => {
  const base = new URL(url);
  if (base.pathname === '/') base.pathname = '/v1';
  const advice = { unreachable: START, notFound: `Load the model with: foundry model load ${entry.model}` };
  const server = new Server(base, entry, { advice });
  let model = entry.model;

  return {
    ...chatCompletions(server, entry, ({ request, facts }) => ({
      model,
      stream_options: undefined,
      max_tokens: request.maxTokens ?? facts.maxOutputTokens,
      // Older versions read the seed from here, and newer ones from `seed`.
      random_seed: request.seed,
    })),

    async describe(signal) {
      const listing = await server.probe<{ data?: Listed[] }>('models', signal, { raise: ['unreachable'] });
      const loaded = await loadedModels(server, signal);
      const isLoaded = ({ id }: Listed): number => Number(loaded?.includes(id) ?? false);
      const all = listOf(listing?.data).sort((a, b) => isLoaded(b) - isLoaded(a));
      // The API wants the full name of a variant, such as `phi-4-mini-instruct-generic-cpu:5` for `phi-4-mini`.
      const variant = /^(?:-instruct)?(?:-\w+-[cgn]pu)?(?::\d+)?$/;
      const name = entry.model.toLowerCase();
      const isVariant = (id: string): boolean => id.startsWith(name) && variant.test(id.slice(name.length));
      const listed =
        all.find(({ id }) => id === entry.model) ?? all.find(({ id }) => isVariant(String(id).toLowerCase()));
      model = listed?.id ?? entry.model;
      return listedFacts(listed);
    },
  };
};
