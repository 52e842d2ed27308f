import { expect, test } from 'vitest';
import { createMachine } from '../setup/machine.ts';
import { attended, yes } from '../support/attended.ts';
import { call } from '../support/scripted-model.ts';

const ON = { tools: { actions: true } };
const propose = (name, more = {}) => call('action', { name, ...more });
const offered = (machine) => machine.model.requests[0].tools.map((tool) => tool.function.name);

test('it is offered only where it is enabled and a person can answer', async () => {
  const machine = await createMachine();
  await attended(machine, []);
  expect(offered(machine)).not.toContain('action');
  machine.configure(ON);
  await machine.exec([]);
  expect(offered(machine)).not.toContain('action');
  await attended(machine, []);
  expect(offered(machine)).toContain('action');
});

test('each proposal is asked about with its steps, whatever the rules and earlier answers', async () => {
  const machine = await createMachine({
    served: ['qwen3.5-9b', 'qwen3.5-4b'],
    config: { ...ON, agent: { permissions: { action: 'auto-approve' } } },
  });
  const steps = ['qwen3.5-9b', 'qwen3.5-4b'].map((model) => propose('pull-model', { model }));
  const { asked, finished } = await attended(machine, steps, [yes('project'), { allow: false, reason: 'Too big' }]);
  const question = { level: 2, scopes: ['once'], preview: expect.stringContaining(machine.hub.host) };
  expect(asked).toMatchObject([question, question]);
  expect(finished).toMatchObject([{ status: 'ok' }, { status: 'failed', advice: 'Too big' }]);
  expect(await machine.stages('pull-model')).toEqual([
    ...['proposed', 'approved', 'running', 'verified'],
    ...['proposed', 'declined'],
  ]);
});

test("no word of a model's own gets as far as a proposal", async () => {
  const machine = await createMachine({ config: ON });
  const steps = [
    propose('install-engine; touch x'),
    propose('pull-model', { model: 'someone/else' }),
    propose('install-engine', { args: ['--registry=x'] }),
    propose('install-engine', { model: 'qwen3.5-4b' }),
    propose('prune-undo'),
  ];
  const { asked, statuses } = await attended(machine, steps);
  expect(statuses).toEqual(steps.map(() => 'refused'));
  expect([asked, machine.calls('npm'), machine.hub.requests]).toEqual([[], [], []]);
});

test('the deny mode refuses it', async () => {
  const machine = await createMachine({ config: { ...ON, agent: { permission_mode: 'deny' } } });
  expect(await attended(machine, [propose('clear-caches')])).toMatchObject({ asked: [], statuses: ['refused'] });
});
