import { afterAll, expect, it, onTestFinished, vi } from 'vitest';
import { ask, READ_TOOL, realEngine } from '../embedded/real-engine.ts';
import { never, temporaryHome } from '../embedded/temporary-home.ts';

vi.setConfig({ testTimeout: 600_000, hookTimeout: 120_000 });

const engine = await realEngine('smollm2-1.7b');
afterAll(() => engine.remove());

/** Asks, and prints the speeds that docs/embedded-engine.md quotes. */
async function timed(label, wire, request) {
  const began = performance.now();
  const arrivals = [];
  const reply = await ask(wire, request, ({ type }) => type === 'text' && arrivals.push(performance.now()));
  const { input, cached, output } = reply.usage;
  const first = arrivals[request.prefill ? 1 : 0];
  const rate = ((output - 1) * 1000) / (performance.now() - first);
  const writing = output > 1 ? `, then ${rate.toFixed(1)} tokens/s` : '';
  console.log(
    `${label}: ${input - cached} of ${input} tokens read, first token in ${Math.round(first - began)} ms${writing}`,
  );
  return reply;
}

function wireInNewHome(env = {}, home = engine.furnish(temporaryHome())) {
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
    const { text } = await timed(`rewrite ${JSON.stringify(env)}`, wireInNewHome(env), request);
    expect(text).toBe(`\`\`\`js\n${code.replaceAll('sum', 'amount')}`);
  }
});

it('evaluates a long system prompt once, also across a restart', async () => {
  const home = engine.furnish(temporaryHome());
  const wire = wireInNewHome({}, home);
  const system = Array.from({ length: 50 }, (_, index) => `Rule ${index}: answer in plain words.`).join('\n');
  await timed('start', wire, { text: 'Hello', maxTokens: 1 });
  await timed('new prompt', wire, { system, text: 'Hello', maxTokens: 1 });
  const warm = await timed('warm', wire, { system, text: 'Describe a river.', maxTokens: 20 });
  await engine.stopEngine(home, never);
  const restarted = await timed('restarted', wire, { system, text: 'Describe a hill.', maxTokens: 1 });
  for (const { usage } of [warm, restarted]) expect(usage.input - usage.cached).toBeLessThan(15);
});
