import { once } from 'node:events';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeStep } from '../../src/actions/action.ts';
import { restartSteps } from '../../src/actions/restart-ollama.ts';
import { createMachine } from '../setup/machine.ts';
import { bash, write } from '../support/scripted-model.ts';
import { writeFiles } from '../support/world.ts';

const STAGES = ['proposed', 'approved', 'running', 'verified'];
const PRUNE = ['actions', 'run', 'prune-undo'];
const CONFIRMED = [...PRUNE, '--confirm', 'cannot be undone'];

async function withOllama(systemctl) {
  const machine = await createMachine({ only: true, programs: { systemctl } });
  const server = createServer((_, response) =>
    machine.calls('systemctl').length > 0 ? response.end('{"version":"1.0.0"}') : response.destroy(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  machine.env.OLLAMA_HOST = `127.0.0.1:${server.address().port}`;
  writeFiles(machine.userHome, { '.config/systemd/user/ollama.service': '' });
  return machine;
}

test('restart-ollama asks the service manager, and then Ollama itself', async () => {
  const machine = await withOllama('exit 0');
  expect(await machine.run(['actions', 'run', 'restart-ollama', '--yes'])).toMatchObject({ code: 0 });
  expect(machine.calls('systemctl')).toEqual(['systemctl --user restart ollama.service']);
  expect(await machine.stages('restart-ollama')).toEqual(STAGES);
});

test('a restart that fails is logged with its cause', async () => {
  const machine = await withOllama('echo "Unit is masked" >&2; exit 1');
  expect(await machine.run(['actions', 'run', 'restart-ollama', '--yes'])).toMatchObject({ code: 1 });
  expect((await machine.audit()).at(-1)).toMatchObject({ result: 'failed', detail: expect.stringMatching(/masked/) });
});

test('an unmet precondition is logged, and says what to type', async () => {
  const machine = await createMachine({ only: true });
  const { code, stderr } = await machine.run(['actions', 'run', 'restart-ollama', '--yes']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('ollama serve')]);
  expect(await machine.stages('restart-ollama')).toEqual(['failed']);
});

test.each([
  ['/etc/systemd/system/ollama.service', 'sudo --non-interactive systemctl restart ollama.service'],
  ['/u/Library/LaunchAgents/homebrew.mxcl.ollama.plist', 'brew services restart ollama'],
])('with %s, the restart is: %s', (file, step) => {
  const host = { find: (program) => program, isRoot: false, attended: false };
  expect(restartSteps(host, '/u', (path) => path === file).map(describeStep)).toEqual([step]);
});

test('clear-caches deletes the caches, and no model or setting', async () => {
  const machine = await createMachine();
  writeFiles(machine.home, { 'prompt-cache/a': 'x', 'model-facts/b': 'x', 'models/o/r/m.gguf': 'x' });
  expect(await machine.run(['actions', 'run', 'clear-caches', '--yes'])).toMatchObject({ code: 0 });
  const left = ['prompt-cache', 'model-facts', 'models/o/r/m.gguf', 'config.yaml'].filter((name) =>
    existsSync(join(machine.home, name)),
  );
  expect(left).toEqual(['models/o/r/m.gguf', 'config.yaml']);
  expect(await machine.stages('clear-caches')).toEqual(STAGES);
});

test('prune-undo takes typed words, and leaves only the latest turn of projects that still exist', async () => {
  const machine = await createMachine();
  const gone = join(machine.base, 'gone');
  writeFiles(gone, { 'sub/a': '0' });
  await machine.exec([write('sub/a', '1')], { cwd: gone });
  rmSync(gone, { recursive: true });
  await machine.exec([write('a', '1'), bash('echo x > "$(echo .envrc)"')]);
  await machine.exec([write('a', '2')]);
  const stores = () => readdirSync(join(machine.home, 'undo'), { recursive: true });
  const before = stores().filter((name) => /store\.db$|envrc$/.test(name));
  expect(before).toHaveLength(3);

  const refused = await machine.run([...PRUNE, '--yes']);
  expect(refused.code).toBe(4);
  expect(refused.stderr).toContain(`the whole store of ${gone},`);
  expect(refused.stderr).toContain(`forget 1 older turn of ${machine.project}`);
  expect(stores()).toEqual(expect.arrayContaining(before));

  expect(await machine.run(CONFIRMED)).toMatchObject({ code: 0, stdout: 'prune-undo: done, and checked.\n' });
  expect(stores().filter((name) => /store\.db$|envrc$/.test(name))).toHaveLength(1);
  expect((await machine.run(CONFIRMED)).stdout).toContain('nothing to do');
  await machine.run(['undo']);
  await machine.run(['undo']);
  expect(machine.read('a')).toBe('1');
});
