import { expect, it } from 'vitest';
import { loadEnvironment } from '../../src/app/environment.ts';
import { SharedModel } from '../../src/app/nodes/shared-model.ts';
import { answers } from '../../src/links/nodes/messages.ts';
import { say } from '../support/scripted-model.ts';
import { never, worldWith } from '../wires/mock-server.ts';

it('tells that its model continues a reply, has it do so, and logs a request that is sent again', async () => {
  const refusal = { status: 400, message: 'Unsupported parameter: stream_options' };
  const { world } = await worldWith('openai_compat', [refusal, say(' two')]);
  const rows = [];
  const trail = { record: ({ result }) => rows.push(result) };
  const model = new SharedModel(loadEnvironment({ env: world.env, dir: world.project }), undefined, trail);
  expect(answers.describe.parse(await model.describe(never))).toEqual({ model: 'm', window: 32_768, continues: true });
  const request = { system: '', messages: [{ role: 'user', text: 'Count.' }], tools: [], prefill: 'one' };
  expect((await model.chat(request, () => {}, never)).text).toBe('one two');
  expect(rows).toEqual(['started', 'failed', 'started', 'ok']);
});
