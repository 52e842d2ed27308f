import { afterAll, expect, it, onTestFinished } from 'vitest';
import { realEngine } from '../embedded/real-engine.ts';
import { never } from '../embedded/temporary-home.ts';
import { createLan } from '../nodes/lan.ts';

const engine = await realEngine('smollm2-135m');
afterAll(() => engine.remove());

it("streams the reply of a real model on the node's embedded engine", async () => {
  const { laptop, box, server, serve, trust } = await createLan({ laptop: { config: { agent: { max_steps: 1 } } } });
  engine.furnish(box.home);
  onTestFinished(() => engine.stopEngine(box.home, never));
  const own = { type: 'embedded', model: engine.modelPath, context_window: 2048, max_output_tokens: 24 };
  box.configure({ server, default_provider: 'own', providers: { own } });
  await trust(await serve());

  const { events } = await laptop.exec([], { args: ['--provider', 'gpubox'], prompt: 'Say hello.' });
  const reply = events.find(({ type }) => type === 'model.replied');
  expect(reply).toMatchObject({ location: 'lan', model: expect.stringMatching(/^[^/]+\.gguf$/) });
  expect(reply.usage.output).toBeGreaterThan(0);
  const rows = await box.audit();
  expect(rows).toContainEqual(expect.objectContaining({ kind: 'model', result: 'ok', inference_location: 'device' }));
});
