import { join } from 'node:path';
import { afterAll, expect, it, onTestFinished, vi } from 'vitest';
import { ask, READ_TOOL, realEngine } from '../embedded/real-engine.ts';
import { never, temporaryHome } from '../embedded/temporary-home.ts';

vi.setConfig({ testTimeout: 600_000, hookTimeout: 120_000 });

const engine = await realEngine('smollm2-1.7b');
afterAll(() => engine.remove());

function wireInNewHome(env = {}) {
  const home = engine.furnish(join(temporaryHome(), 'home'));
  onTestFinished(() => engine.stopEngine(home, never));
  return engine.embeddedWire({ home, modelPath: engine.modelPath, window: 2048, env });
}

it('calls a tool unprompted, and reads the result without evaluating the call again', async () => {
  const wire = wireInNewHome();
  const question = { role: 'user', text: 'Read the file notes.txt as text.' };
  const first = await ask(wire, { messages: [question], tools: [READ_TOOL], maxTokens: 80 });
  const [call] = first.calls;
  expect(JSON.parse(call.arguments)).toMatchObject({ path: 'notes.txt', encoding: 'text' });

  const messages = [
    question,
    { role: 'assistant', text: first.text, calls: first.calls },
    { role: 'tool', callId: call.id, name: call.name, text: 'Buy milk.' },
  ];
  const second = await ask(wire, { messages, tools: [READ_TOOL], maxTokens: 1 });
  expect(second.usage.cached).toBe(first.usage.input + first.usage.output);
});

it('rewrites a function the same with and without speculation', async () => {
  const code =
    'function total(items) {\n  let sum = 0;\n  for (const item of items) sum += item.price;\n  return sum;\n}';
  const request = {
    text: `Rename sum to amount.\n\`\`\`js\n${code}\n\`\`\``,
    prefill: '```js\nfunction',
    stop: ['\n```'],
    maxTokens: 80,
  };
  for (const env of [{}, { BUGBUSTER_ENGINE_SPECULATE: 'off' }]) {
    expect((await ask(wireInNewHome(env), request)).text).toBe(`\`\`\`js\n${code.replaceAll('sum', 'amount')}`);
  }
});
