import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { detectLocalServers, openServer } from '../../src/models/providers.ts';
import { windowFor } from '../../src/models/wires/ollama-facts.ts';
import { temporaryHome } from '../embedded/temporary-home.ts';
import { writeFiles } from '../support/world.ts';
import { SHOWN } from './mock-formats.ts';
import { mockServer, never, wireTo } from './mock-server.ts';

const GB = 1024 ** 3;
const context = (more) => ({ env: { PATH: '' }, untrusted: [], signal: never, recordProgram() {}, ...more });
const LLAMA = {
  '/v1/models': { data: [{ id: 'small.gguf', owned_by: 'llamacpp', meta: { n_params: 1.7e9, size: 5 } }] },
  '/props': {
    default_generation_settings: { n_ctx: 4096 },
    chat_template_caps: { supports_tools: true },
    modalities: { vision: false },
  },
};
const STUDIO = {
  '/api/v1/models': {
    models: [
      { key: 'nomic', type: 'embedding' },
      {
        key: 'm',
        type: 'llm',
        size_bytes: 9,
        params_string: '26B-A4B',
        max_context_length: 262_144,
        loaded_instances: [{ id: 'm', config: { context_length: 16_384 } }],
        capabilities: { vision: true, trained_for_tool_use: true },
      },
    ],
  },
};
const CLOUD = { ...SHOWN, remote_host: 'https://cloud.example' };
const GATEWAY = {
  id: 'm',
  context_length: 64_000,
  supported_parameters: ['seed'],
  architecture: { input_modalities: ['text'] },
};

it.each([
  ['llama-server', 'openai_compat', LLAMA, { window: 4096, tools: 'weak', images: false, continues: true }],
  ['LM Studio', 'openai_compat', STUDIO, { window: 16_384, tools: 'native', images: true }],
  ['vLLM', 'openai_compat', undefined, { window: 32_768, continues: true }],
  [
    'a gateway',
    'openai_compat',
    { '/v1/models': { data: [GATEWAY] } },
    { window: 64_000, tools: 'none', images: false },
  ],
  ['a server that tells nothing', 'openai_compat', {}, {}],
  [
    'a server that tells nonsense',
    'openai_compat',
    { '/v1/models': { data: 7 }, '/props': [], '/api/v1/models': { models: [null] } },
    {},
  ],
  [
    "Ollama's /v1",
    'openai_compat',
    { '/api/show': SHOWN },
    { window: 4096, tools: 'native', images: true, continues: true },
  ],
  [
    "a cloud model behind Ollama's /v1",
    'openai_compat',
    { '/api/show': CLOUD },
    { window: 131_072, tools: 'native', images: true, location: 'remote' },
  ],
  [
    'a cloud model behind Ollama',
    'ollama',
    { '/api/show': CLOUD },
    { window: 131_072, tools: 'native', images: true, location: 'remote' },
  ],
  ['Anthropic', 'anthropic', { '/v1/models/m': { max_input_tokens: 1e6 } }, { window: 1e6, tools: 'native' }],
  ['Foundry Local', 'foundry_local', undefined, { window: 28_672, tools: 'native' }],
])('learns from %s', async (_, type, routes, facts) => {
  expect(await (await wireTo(await mockServer(type, [], routes))).describe()).toEqual(facts);
});

it.each(['big:cloud', 'big:120b-cloud'])('knows %s for remote by its name, without asking', async (model) => {
  const mock = await mockServer('openai_compat');
  expect(await (await wireTo(mock, { model, context_window: 4096 })).describe()).toEqual({ location: 'remote' });
  expect(mock.paths).toEqual([]);
});

describe('Ollama', () => {
  it('gets a window that fits the model and the memory', () => {
    const short = { model_info: { ...SHOWN.model_info, 'x.context_length': 2048 } };
    expect([4, 16, 128].map((memory) => windowFor(SHOWN, memory * GB))).toEqual([8192, 16_384, 32_768]);
    expect([windowFor(short, 64 * GB), windowFor({ ...SHOWN, parameters: 'num_ctx  65536' }, 8 * GB)]).toEqual([
      2048, 65_536,
    ]);
  });

  it('is sent the configured window, also where base_url ends in /v1', async () => {
    const mock = await mockServer('ollama');
    await (await wireTo(mock, { base_url: `${mock.origin}/v1/`, context_window: 50_000 })).ask();
    expect(mock.requests[0].options).toEqual({ num_ctx: 50_000 });
  });

  it('is sent no prompt for a model that it does not describe', async () => {
    const mock = await mockServer('ollama', [], {});
    expect((await (await wireTo(mock)).fault()).message).toContain('ollama pull m');
    expect(mock.requests).toEqual([]);
  });

  it.each([
    [undefined, 'http://127.0.0.1:11434/'],
    ['0.0.0.0', 'http://127.0.0.1:11434/'],
    [':4000', 'http://127.0.0.1:4000/'],
    ['http://localhost:4000', 'http://localhost:4000/'],
    ['gpu.example:4000', 'http://127.0.0.1:11434/'],
  ])('with OLLAMA_HOST=%s is at %s', async (OLLAMA_HOST, href) => {
    expect((await openServer('ollama', { model: 'm' }, context({ env: { OLLAMA_HOST } }))).url.href).toBe(href);
  });
});

it.each([
  ['gpt-35-turbo', 16_385],
  ['gpt-4', 8192],
  ['gpt-4o-mini', 128_000],
  ['gpt-4.1-nano', 1_000_000],
  ['gpt-5.1-chat-latest', 128_000],
  ['gpt-5.4', 272_000],
  ['o1-mini', 128_000],
  ['o4-mini', 200_000],
])("assumes a window for OpenAI's %s", async (model, window) => {
  expect(await (await openServer('openai', { model }, context())).wire.describe(never)).toMatchObject({ window });
});

describe('Foundry Local', () => {
  function install(script) {
    const folder = temporaryHome();
    writeFiles(folder, { foundry: `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder, 'foundry'), 0o755);
    return folder;
  }

  it.each([
    ['server', (origin) => `{"running":true,"webUrls":["${origin}"]}`],
    ['service', (origin) => `Model management service is running on ${origin}/openai/status`],
  ])('is found with `foundry %s status`, and asked for the full name of the model', async (command, status) => {
    const mock = await mockServer('foundry_local');
    const PATH = install(`[ "$1" = ${command} ] && echo '${status(mock.origin)}'`);
    await (await wireTo(mock, { base_url: undefined }, { PATH })).ask();
    expect(mock.requests[0].model).toBe('m-instruct-generic-cpu:4');
  });

  it('is asked for the variant that is loaded, where it lists its whole catalog', async () => {
    const data = ['m-generic-gpu:4', 'm-generic-cpu:4', 'other'].map((id) => ({ id }));
    const mock = await mockServer('foundry_local', [], { '/v1/models': { data }, '/models/loaded': [data[1].id] });
    await (await wireTo(mock)).ask({ seed: 7 });
    expect(mock.requests[0]).toMatchObject({ model: data[1].id, seed: 7, random_seed: 7 });
    const [{ models }] = await detectLocalServers(context({ addresses: { foundry_local: mock.origin } }));
    expect(models).toEqual([{ name: data[1].id }]);
  });

  it('is not started from an untrusted folder, nor believed about an address elsewhere', async () => {
    const PATH = install('echo http://localhost:80@gpu.example:80');
    const open = (more) => openServer('foundry_local', { model: 'm' }, context({ env: { PATH }, ...more }));
    await expect(open({ untrusted: [PATH] })).rejects.toThrow(/no `foundry` on PATH/);
    await expect(open()).rejects.toThrow(/foundry server start/);
  });
});

describe('detection', () => {
  const serving = async (routes) => (await mockServer('openai_compat', [], routes)).origin;

  it('lists the chat models that run here', async () => {
    const shown = { chat: SHOWN, vectors: { capabilities: ['embedding'] }, renamed: CLOUD };
    const models = ['chat', 'vectors', 'renamed', 'big:cloud'].map((name) => ({ name, size: 3 }));
    const addresses = {
      ollama: await serving({ '/api/tags': { models }, '/api/show': ({ model }) => shown[model] }),
      lm_studio: await serving(STUDIO),
      llama_server: await serving(LLAMA),
      foundry_local: await serving({ '/v1/models': { data: [{ id: 'phi' }, { id: 'whisper-tiny' }] } }),
    };
    const compat = (root) => ({ type: 'openai_compat', base_url: `${root}/v1` });
    expect(await detectLocalServers(context({ addresses }))).toEqual([
      {
        name: 'ollama',
        entry: { type: 'ollama', base_url: addresses.ollama },
        models: [{ name: 'chat', bytes: 3, tools: true }],
      },
      { name: 'lm_studio', entry: compat(addresses.lm_studio), models: [{ name: 'm', bytes: 9, tools: true }] },
      {
        name: 'llama_server',
        entry: compat(addresses.llama_server),
        models: [{ name: 'small.gguf', bytes: 5, tools: true }],
      },
      { name: 'foundry_local', entry: { type: 'foundry_local' }, models: [{ name: 'phi' }] },
    ]);
  });

  it('passes over what is down, and what only looks like a local server', async () => {
    const down = await mockServer('ollama');
    const addresses = {
      ollama: down.origin,
      lm_studio: await serving({}),
      llama_server: await serving({ '/v1/models': { data: [GATEWAY] } }),
    };
    down.close();
    expect(await detectLocalServers(context({ addresses }))).toEqual([]);
  });
});

it("asks Ollama's /v1 where a renamed model runs, also where the window is given", async () => {
  const mock = await mockServer('openai_compat', [], { '/api/show': CLOUD });
  const wire = await wireTo(mock, { model: 'mine:latest', context_window: 4096 });
  expect(await wire.describe()).toMatchObject({ location: 'remote' });
});
