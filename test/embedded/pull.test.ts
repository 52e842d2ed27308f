import { createHash, randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { backendsFor } from '../../src/models/embedded/backends.ts';
import { candidatesFor } from '../../src/models/embedded/catalog.ts';
import { findModel, listModels, partialFolder, removeModel } from '../../src/models/embedded/model-store.ts';
import { HubRefusal, pullModel } from '../../src/models/embedded/pull.ts';
import { writeFiles } from '../support/world.ts';
import { mockHub } from './mock-hub.ts';
import { never, temporaryHome } from './temporary-home.ts';

const weights = randomBytes(300_000);

async function setUp(files = { 'tiny-Q4_K_M.gguf': weights }) {
  const home = temporaryHome();
  const hub = await mockHub(files);
  const pull = (name = 'acme/tiny', onProgress = () => {}, signal = never) =>
    pullModel(home, name, onProgress, signal, hub.env);
  return { home, hub, pull };
}

const holdsWeights = (path) => readFileSync(path).equals(weights);

describe('pulling a model', () => {
  it('stores it, reports progress, and asks nothing the second time', async () => {
    const { home, hub, pull } = await setUp();
    const progress = [];
    const path = await pull('acme/tiny', (step) => progress.push(step));
    expect(holdsWeights(path)).toBe(true);
    expect(progress.at(-1)).toMatchObject({ done: weights.length, total: weights.length });
    expect(listModels(home)).toEqual([{ name: 'acme/tiny/tiny-Q4_K_M.gguf', path, bytes: weights.length }]);
    hub.status = 500;
    expect(await pull()).toBe(path);
  });

  it('lists a model from a repository with imatrix in its name, and not the matrix', () => {
    const home = temporaryHome();
    writeFiles(join(home, 'models/acme/tiny-imatrix-GGUF'), { 'tiny-Q4_0.gguf': 'x', 'imatrix.gguf': 'x' });
    expect(listModels(home).map(({ name }) => name)).toEqual(['acme/tiny-imatrix-GGUF/tiny-Q4_0.gguf']);
  });

  it('sends the token to the hub and not to its CDN', async () => {
    const { hub, pull } = await setUp();
    hub.env.HF_TOKEN = 'made-up';
    await pull();
    expect(hub.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer made-up', 'Bearer made-up']);
    expect(hub.downloads.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  it.each([false, true])('carries on after an interruption (server ignores Range: %s)', async (ignoresRange) => {
    const { home, hub, pull } = await setUp();
    hub.serve = (response, bytes) => response.write(bytes.subarray(0, 100_000));
    const interrupt = new AbortController();
    const stopped = pull(
      'acme/tiny',
      ({ done }) => done === 100_000 && interrupt.abort(new Error('Ctrl-C')),
      interrupt.signal,
    );
    await expect(stopped).rejects.toThrow('Ctrl-C');
    expect(listModels(home)).toEqual([]);

    Object.assign(hub, { ignoresRange, serve: (response, bytes) => response.end(bytes) });
    expect(holdsWeights(await pull())).toBe(true);
    expect(hub.downloads.map(({ headers }) => headers.range)).toEqual([undefined, 'bytes=100000-']);
  });

  it('keeps going for as long as a dropping connection brings something', async () => {
    const { hub, pull } = await setUp();
    hub.serve = (response, bytes) => response.write(bytes.subarray(0, 60_000), () => response.socket?.end());
    expect(holdsWeights(await pull())).toBe(true);
    expect(hub.downloads.length).toBeGreaterThan(3);
  }, 30_000);

  it('deletes a file that does not match its hash', async () => {
    const { home, hub, pull } = await setUp();
    hub.serve = (response, bytes) => response.end(Buffer.from(bytes).fill(0, 5, 50));
    await expect(pull()).rejects.toThrow('does not match its published hash');
    expect(listModels(home)).toEqual([]);
    expect(() => removeModel(home, 'acme/tiny')).toThrow('No model named');
  });

  it('starts over when the part kept from before is damaged', async () => {
    const { home, pull } = await setUp();
    const folder = partialFolder(home, 'acme/tiny');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, createHash('sha256').update(weights).digest('hex')), 'damaged');
    expect(holdsWeights(await pull())).toBe(true);
  });

  it('downloads once for two pulls at the same time', async () => {
    const { hub, pull } = await setUp();
    const waiting = new EventEmitter();
    const someoneWaits = once(waiting, 'waits');
    hub.serve = (response, bytes) => someoneWaits.then(() => response.end(bytes));
    const onProgress = ({ label }) => label.startsWith('Waiting') && waiting.emit('waits');
    const [first, second] = await Promise.all([pull('acme/tiny', onProgress), pull('acme/tiny', onProgress)]);
    expect(second).toBe(first);
    expect(holdsWeights(first)).toBe(true);
    expect(hub.downloads).toHaveLength(1);
  });

  it.each([401, 403, 404])('reports status %i as a refusal, without trying again', async (status) => {
    const { hub, pull } = await setUp();
    hub.status = status;
    await expect(pull()).rejects.toBeInstanceOf(HubRefusal);
    expect(hub.requests).toHaveLength(1);
  });

  it('gives up on a hub that keeps failing, and does not call that a refusal', async () => {
    const { hub, pull } = await setUp();
    hub.status = 503;
    const error = await pull().catch((thrown) => thrown);
    expect(error).not.toBeInstanceOf(HubRefusal);
    expect(error.message).toMatch(/HTTP 503.*run the command again/);
  }, 30_000);

  it('checks the free space before it downloads', async () => {
    const { hub, pull } = await setUp();
    hub.list = (entry) => ({ ...entry, size: 2 ** 52 });
    await expect(pull()).rejects.toThrow(/disk is too full.*BUGBUSTER_HOME/);
    expect(hub.downloads).toEqual([]);
  });

  it('refuses a listing whose paths lead out of the models folder', async () => {
    const { hub, pull } = await setUp();
    hub.list = (entry) => ({ ...entry, path: '../../../out.gguf' });
    await expect(pull()).rejects.toThrow('no usable path');
  });

  it('picks a file by quantisation, and fetches every part of a split one', async () => {
    const names = [
      'mmproj-Q8_0',
      'tiny-UD-Q4_K_M',
      'tiny-Q4_K_M',
      'Q8_0/tiny-Q8_0-00001-of-00002',
      'Q8_0/tiny-Q8_0-00002-of-00002',
    ];
    const { home, pull } = await setUp(Object.fromEntries(names.map((name) => [`${name}.gguf`, randomBytes(10)])));
    expect(await pull()).toMatch(/\/tiny-Q4_K_M\.gguf$/);
    const split = await pull('acme/tiny:q8_0');
    expect(listModels(home).find(({ path }) => path === split).bytes).toBe(20);
    await expect(pull('acme/tiny:Q2_K')).rejects.toThrow('tiny-UD-Q4_K_M.gguf');

    removeModel(home, 'acme/tiny:Q8_0');
    expect(existsSync(split.replace('00001-of', '00002-of'))).toBe(false);
    expect(listModels(home)).toHaveLength(1);
  });

  it.each(['nonsense', '../up', 'acme/../x.gguf'])('answers the name %s with the valid forms', async (name) => {
    const { pull } = await setUp();
    await expect(pull(name)).rejects.toThrow('qwen3.5-4b');
  });
});

it("finds a user's own file by its path, and never deletes it", () => {
  const path = join(temporaryHome(), 'own.gguf');
  writeFileSync(path, '');
  const home = temporaryHome();
  expect(findModel(home, path)).toBe(path);
  expect(() => removeModel(home, path)).toThrow('No model named');
  expect(existsSync(path)).toBe(true);
});

it.each([
  [31.2, 'qwen3.6-35b-a3b'],
  [15.3, 'qwen3.5-9b'],
  [7.6, 'qwen3.5-4b'],
  [2, 'qwen3.5-2b'],
])('offers a machine that reports %d GB %s first', (gigabytes, name) => {
  expect(candidatesFor(gigabytes * 2 ** 30)[0].name).toBe(name);
});

it('chooses only backends that the lock pins, and GPU ones only for a GPU', () => {
  const { packages } = JSON.parse(readFileSync(join(import.meta.dirname, '../../engine/package-lock.json'), 'utf8'));
  for (const target of ['linux-x64', 'linux-arm64', 'linux-arm', 'linux-riscv64', 'darwin-arm64', 'darwin-x64']) {
    const [platform, arch] = target.split('-');
    const backends = backendsFor({ platform, arch, cuda: true, vulkan: true });
    expect(backends).not.toEqual([]);
    for (const backend of backends) expect(packages[`node_modules/${backend}`].integrity).toMatch(/^sha512-/);
    expect(backendsFor({ platform, arch, cuda: false, vulkan: false })).toHaveLength(1);
  }
});
