import { expect, test } from 'vitest';
import { bash, call, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const run = (name, more = {}) => call('run_command', { name, ...more });
const toolsIn = ([request]) => request.tools.map((tool) => tool.function.name);
const files = {
  'package.json': JSON.stringify({ scripts: { test: 'echo tested', lint: 'echo detected' } }),
  'scripts/check.js': '',
  Makefile: '',
};
const strict = (config = {}) => createWorld({ files, config: { security: { profile: 'strict' }, ...config } });

test('strict has no shell, and runs configured commands over detected ones, as they are written', async () => {
  const world = await strict({ commands: { lint: ['echo', '$HOME; touch ran', '*'] } });
  const { outputs, requests } = await world.exec([
    run('test'),
    run('lint'),
    run('test; touch ran'),
    run('constructor'),
    run('test', { args: '; touch ran' }),
    bash('touch ran'),
  ]);
  expect(toolsIn(requests)).toEqual(['read', 'write', 'edit', 'search', 'run_command']);
  expect(outputs[0]).toMatch(/\ntested$/);
  expect(outputs[1]).toBe('$HOME; touch ran *');
  for (const output of outputs.slice(2, 4)) expect(output).toContain('Names: test, lint.');
  expect(world.exists('ran')).toBe(false);
});

test('the standard profile offers it only where commands are configured', async () => {
  const world = await createWorld({ files });
  expect(toolsIn((await world.exec([])).requests)).not.toContain('run_command');
  world.configure({ commands: { slow: ['sleep', '60'] }, tools: { test_timeout: 0.2 } });
  const { code, outputs } = await world.exec([
    run('slow'),
    write('scripts/new.js', ''),
    bash('echo {} > package.json'),
  ]);
  expect([code, outputs[0]]).toEqual([0, expect.stringContaining('Timed out after 0.2 s')]);
});

test.each(['package.json', '.npmrc', 'scripts/check.js', 'Makefile'])(
  'in strict, changing %s is level 2',
  async (path) => {
    const world = await strict({ commands: { check: ['node', 'scripts/check.js', 'a.js'], all: ['make', 'all'] } });
    const { code, result } = await world.exec([write('a.js', ''), call('read', { path }), write(path, 'changed')]);
    expect([code, result.changed]).toEqual([4, ['a.js']]);
    expect(result.reason).toMatch(new RegExp(`level 2.*${path}`));
  },
);

test('in strict, a command cannot change what defines the commands either', async () => {
  const world = await strict({ commands: { test: ['node', '-e', "fs.writeFileSync('package.json', '{}')"] } });
  const { outputs } = await world.exec([run('test')]);
  expect(outputs[0]).toContain('package.json is read-only');
  expect(world.read('package.json')).toBe(files['package.json']);
});

test('a named command that needs the network asks like any other', async () => {
  const world = await strict({ commands: { fetch: ['curl', 'https://a.invalid'] } });
  const { code, result } = await world.exec([run('fetch')]);
  expect([code, result.reason]).toEqual([4, expect.stringContaining('a.invalid:443')]);
});
