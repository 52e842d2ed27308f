import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rememberChoice } from '../../src/models/choice.ts';
import { writeFiles } from '../support/world.ts';
import { createMachine } from './machine.ts';

const OFF_DEVICE = { provider: { location: 'remote' } };
const REAL_NPM = { programs: { npm: null } };
const copies = (machine) => readdirSync(machine.env.TMPDIR).filter((name) => name.startsWith('bugbuster-demo-'));

test('a configured model on this device works on a copy, and nothing is installed', async () => {
  const machine = await createMachine(REAL_NPM);
  // A repository around the temporary folder must not become the project.
  execFileSync('git', ['init', '-q', machine.env.TMPDIR]);
  const { result, stderr, requests } = await machine.play(['demo', '--json'], []);
  const copy = join(machine.env.TMPDIR, copies(machine)[0]);
  expect(result.outcome).toBe('not_fixed');
  expect(requests.length).toBeGreaterThan(0);
  expect(stderr).toContain(`The copy is in ${copy}.`);
  expect(existsSync(join(copy, 'package.json'))).toBe(true);
  expect(new Set((await machine.audit()).map(({ workspace }) => workspace))).toEqual(new Set([copy]));
  expect(await machine.audit('--external')).toEqual([]);
});

test('a configured model off this device is passed over, and without a terminal installing needs --yes', async () => {
  const machine = await createMachine({ config: OFF_DEVICE });
  const { code, stderr, requests } = await machine.play(['demo', '--json'], []);
  expect(stderr).toMatch(/Install the engine.*--yes/s);
  expect(code).toBe(4);
  expect(requests).toEqual([]);
  expect(machine.calls('npm ci')).toEqual([]);
  expect(copies(machine)).toEqual([]);
});

test('a model off this device is used when it is named', async () => {
  const machine = await createMachine({ ...REAL_NPM, config: OFF_DEVICE });
  const { requests } = await machine.play(['demo', '--json', '--provider', 'scripted'], []);
  expect(requests.length).toBeGreaterThan(0);
});

test('it tries the smallest download first, then the next', async () => {
  const machine = await createMachine({ config: OFF_DEVICE });
  const { code, stderr } = await machine.run(['demo', '--yes']);
  expect(stderr.match(/(?<=Download the model )\S+/g)).toEqual(['qwen3.5-2b', 'smollm2-1.7b']);
  expect(code).toBe(1);
});

test('a model that was pulled comes before a download', async () => {
  const machine = await createMachine({ config: OFF_DEVICE });
  writeFiles(machine.home, { 'models/someone/repo/own.gguf': 'not a real model' });
  const { stderr } = await machine.run(['demo', '--yes']);
  expect(stderr).toContain('--provider embedded --model someone/repo/own.gguf');
  expect(machine.hub.requests).toEqual([]);
});

test('--download is no yes to a system package', async () => {
  const machine = await createMachine({ only: true, programs: { 'apt-get': 'exit 0' } });
  const { code, stderr } = await machine.run(['demo', '--download']);
  expect(stderr).toContain('Install the sandbox');
  expect(code).toBe(4);
  expect(machine.calls('apt-get')).toEqual([]);
});

function remember(machine, choice) {
  writeFiles(machine.home, { 'config.yaml': '' });
  rememberChoice(machine.home, choice);
}

test('the server that the first run remembered is used, and nothing is installed', async () => {
  const machine = await createMachine(REAL_NPM);
  const entry = { type: 'openai_compat', base_url: machine.model.url, model: 'agreed', context_window: 32_768 };
  remember(machine, { name: 'llama-server', entry });
  const { requests } = await machine.play(['demo', '--json'], []);
  expect(requests[0].model).toBe('agreed');
  expect(machine.hub.requests).toEqual([]);
});

test.each([
  ['someone/repo/second.gguf', 'second'],
  ['someone/repo/removed.gguf', 'first'],
])('with the embedded model %s remembered, the %s pulled one is used', async (model, used) => {
  const machine = await createMachine();
  remember(machine, { name: 'embedded', entry: { type: 'embedded', model } });
  writeFiles(machine.home, { 'models/someone/repo/first.gguf': 'no', 'models/someone/repo/second.gguf': 'no' });
  const { stderr } = await machine.run(['demo', '--yes']);
  expect(stderr).toContain(`--provider embedded --model someone/repo/${used}.gguf`);
});
