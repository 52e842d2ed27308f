import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/world.ts';
import { createMachine, WEIGHTS } from './machine.ts';

const SMALL = 'qwen3.5-2b';
const FILE = 'models/unsloth/Qwen3.5-2B-GGUF/Qwen3.5-2B-Q4_K_M.gguf';
const ALL_STAGES = ['proposed', 'approved', 'running', 'verified'];

test('pull installs the engine and the model, on the record, and only once', async () => {
  const machine = await createMachine({ served: [SMALL] });
  const { code, stderr } = await machine.run(['models', 'pull', SMALL]);
  expect(code).toBe(0);
  expect(stderr).toMatch(/Install the engine.*Download the model qwen3.5-2b \(1.2 GB, Apache-2.0\).*100%/s);
  expect(readFileSync(join(machine.home, FILE)).equals(WEIGHTS)).toBe(true);
  const hosts = new Set((await machine.audit('--external')).map(({ destination }) => destination));
  expect([...hosts]).toEqual(['packages.example', machine.hub.host]);

  machine.hub.requests.length = 0;
  expect((await machine.run(['models', 'pull', SMALL])).code).toBe(0);
  expect(machine.hub.requests).toEqual([]);
  expect(await machine.stages('install-engine')).toEqual(ALL_STAGES);
  expect(await machine.stages('pull-model')).toEqual(ALL_STAGES);
});

test('list shows what was pulled, and remove deletes it', async () => {
  const machine = await createMachine({ served: [SMALL] });
  await machine.run(['models', 'pull', SMALL]);
  expect((await machine.run(['models', 'list'])).stdout).toMatch(/^qwen3.5-2b .* yes$/m);
  expect((await machine.run(['models', 'remove', SMALL])).code).toBe(0);
  expect(existsSync(join(machine.home, FILE))).toBe(false);
  expect(await machine.stages('remove-model')).toEqual(ALL_STAGES);
  expect((await machine.run(['models', 'remove', SMALL])).code).toBe(2);
});

test('with no name, pull says what the hub refused and takes the next one down', async () => {
  const machine = await createMachine({ served: ['smollm2-1.7b', 'smollm2-135m'] });
  const { code, stdout, stderr } = await machine.run(['models', 'pull']);
  expect(stderr).toContain('refused unsloth/Qwen3.5-2B-GGUF');
  expect(stdout).toContain('smollm2-1.7b is ready');
  expect(code).toBe(0);
});

test('a model other than the one named is offered, and not downloaded unasked', async () => {
  const machine = await createMachine({ served: ['smollm2-1.7b'] });
  const { code, stderr } = await machine.run(['models', 'pull', SMALL]);
  expect(stderr).toMatch(/refused.*Download the model smollm2-1.7b.*--yes/s);
  expect(code).toBe(4);
  expect(machine.hub.requests).toHaveLength(1);
  expect(await machine.stages('pull-model')).toEqual([...ALL_STAGES.with(3, 'failed'), 'proposed', 'declined']);
  expect((await machine.run(['models', 'pull', SMALL, '--yes'])).stdout).toContain('smollm2-1.7b is ready');
});

test('a hub that refuses everything is an error', async () => {
  const { code, stderr } = await (await createMachine()).run(['models', 'pull']);
  expect(stderr).toContain('refused HuggingFaceTB/SmolLM2-1.7B-Instruct');
  expect(code).toBe(1);
});

test('a name that is no model installs nothing', async () => {
  const machine = await createMachine();
  const { code, stderr } = await machine.run(['models', 'pull', '../../x']);
  expect(stderr).toContain('is not the name of a model');
  expect(code).toBe(2);
  expect(machine.calls('npm')).toEqual([]);
});

test('Ctrl-C leaves a download that the next pull carries on', async () => {
  const machine = await createMachine({ served: [SMALL] });
  machine.hub.stall = true;
  const first = machine.start(['models', 'pull', SMALL]);
  await until(() => first.stderr.includes('50%'));
  first.child.kill('SIGINT');
  expect((await first.done).code).toBe(130);

  machine.hub.stall = false;
  expect((await machine.run(['models', 'pull', SMALL])).code).toBe(0);
  expect(machine.hub.requests.at(-1).range).toBe(`bytes=${WEIGHTS.length / 2}-`);
  expect(readFileSync(join(machine.home, FILE)).equals(WEIGHTS)).toBe(true);
});

test('Ctrl-C while npm is writing leaves no half of an engine', async () => {
  const npm = '[ $1 = ci ] || exit 0; trap "" TERM; mkdir busy; i=0; while :; do i=$((i+1)); : >busy/$i; done';
  const machine = await createMachine({ programs: { npm } });
  const staging = join(machine.home, 'engine.partial');
  const pull = machine.start(['models', 'pull', SMALL]);
  await until(() => existsSync(join(staging, 'busy/100')));
  pull.child.kill('SIGINT');
  expect((await pull.done).code).toBe(130);
  expect(existsSync(staging)).toBe(false);
});
