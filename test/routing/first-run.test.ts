import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { runIsolated } from './isolated.ts';
import { madeUpKey, ollamaRoutes, RELAYED, startServer, variable } from './servers.ts';

const GO = ['exec', 'Go.'];
const MB = 1024 * 1024;

/** No bugbuster home yet, and keys for hosted models in the environment. */
async function newUser() {
  const world = await createWorld({ env: { OPENAI_API_KEY: madeUpKey('a'), ANTHROPIC_API_KEY: madeUpKey('b') } });
  rmSync(world.home, { recursive: true });
  return world;
}

test('unattended, it is blocked at once with what to type, and contacts nothing', async () => {
  const ollama = await startServer(ollamaRoutes({ small: MB }));
  const run = await runIsolated(await newUser(), ['exec', '--json', 'Go.'], { ports: { 11434: ollama } });
  expect(run).toMatchObject({ code: 4, connections: [], output: expect.stringContaining('"outcome":"blocked"') });
  expect(run.output).toContain('bugbuster exec --provider ollama --model NAME');
});

test('a hosted provider that is only a fallback is not taken as the first', async () => {
  const world = await newUser();
  world.configure({
    default_provider: null,
    fallback_providers: ['openai'],
    providers: { openai: { api_key: variable('OPENAI_API_KEY') } },
  });
  expect(await runIsolated(world, GO)).toMatchObject({ code: 4, connections: [] });
});

test('one yes to a local server is remembered, while it stays local, and nothing else is contacted', async () => {
  const ollama = await startServer(ollamaRoutes({ chat: 9 * MB, coder: MB, 'huge-coder': 2 ** 50 }));
  const world = await newUser();
  const ports = { 11434: ollama };
  const first = await runIsolated(world, GO, { ports, answers: ['y\n'] });
  expect(first).toMatchObject({ code: 0, output: expect.stringContaining('Use coder from ollama') });
  expect(first.output).toContain('Nothing left this machine.');
  for (const address of first.connections) expect(address).toMatch(/^(?:localhost|127\.0\.0\.1):\d+$/);

  const second = await runIsolated(world, GO, { ports });
  expect(second).toMatchObject({ code: 0, connections: [expect.stringMatching(/:11434$/)] });
  expect(await world.audit('--external')).toEqual([]);

  Object.assign(ollama.routes['/api/show'], RELAYED);
  expect(await runIsolated(world, GO, { ports })).toMatchObject({
    code: 2,
    output: expect.stringContaining('remote now'),
  });
  expect(ollama.prompts()).toHaveLength(2);
});

test('after a no to the server the embedded engine is offered, and after a no to that nothing is done', async () => {
  const ollama = await startServer(ollamaRoutes({ small: MB }));
  const world = await newUser();
  const run = await runIsolated(world, GO, { ports: { 11434: ollama }, answers: ['n\n', 'n\n'] });
  expect(run).toMatchObject({
    code: 4,
    output: expect.stringMatching(/Use small[\s\S]*Install the engine[\s\S]*Download it/),
  });
  expect(ollama.prompts()).toEqual([]);
  for (const name of ['model-choice.json', 'engine', 'models']) expect(existsSync(join(world.home, name))).toBe(false);
});
