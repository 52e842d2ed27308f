import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { build } from 'rolldown';
import { never } from './temporary-home.ts';

const root = join(import.meta.dirname, '..', '..');
const cache = join(root, 'node_modules', '.cache', 'bugbuster-test');

/** Bundles the engine's code as a package of its own, then installs the engine and pulls a model as a user would. */
export async function realEngine(modelName) {
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, 'package-'));
  const dist = join(folder, 'dist');
  symlinkSync(join(root, 'engine'), join(folder, 'engine'));
  const entries = (...names) => Object.fromEntries(names.map((name) => [name, `src/models/embedded/${name}.ts`]));
  for (const input of [
    entries('embedded-wire', 'engine-install', 'pull'),
    { 'engine-host': 'src/models/embedded/host/main.ts' },
  ]) {
    const output = { dir: dist, format: 'cjs', entryFileNames: '[name].cjs', chunkFileNames: '[name]-[hash].cjs' };
    await build({ cwd: root, input, platform: 'node', external: ['@photostructure/sqlite'], output });
  }
  const load = (name) => createRequire(import.meta.url)(join(dist, `${name}.cjs`));
  const wires = load('embedded-wire');
  await load('engine-install').installEngine(cache, () => {}, never);
  return {
    ...wires,
    embeddedWire: (options) => wires.embeddedWire({ recordProgram() {}, ...options }),
    modelPath: await load('pull').pullModel(cache, modelName, () => {}, never),
    hostScript: join(dist, 'engine-host.cjs'),
    /** Gives a home the cached engine. */
    furnish(home) {
      mkdirSync(home, { recursive: true });
      symlinkSync(join(cache, 'engine'), join(home, 'engine'));
      return home;
    },
    remove: () => rmSync(folder, { recursive: true }),
  };
}

export function ask(wire, request, onDelta = () => {}, signal = never) {
  const { text, ...rest } = request;
  const defaults = {
    system: 'You are helpful.',
    messages: [{ role: 'user', text }],
    tools: [],
    temperature: 0,
    maxTokens: 12,
  };
  return wire.stream({ ...defaults, ...rest }, onDelta, signal);
}

export const hostPid = (home) => Number(readFileSync(join(home, 'run', 'engine.pid'), 'utf8'));

export const READ_TOOL = {
  name: 'read',
  description: 'Read a file',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, encoding: { enum: ['text', 'hex'] }, limit: { type: 'integer' } },
    required: ['path', 'encoding'],
  },
};
