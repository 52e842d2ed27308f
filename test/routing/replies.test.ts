import { truncateSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { ending, ofType, ollamaRoutes, piece, SSE, startServer } from './servers.ts';

test('call ids are valid, and unique within a conversation that is resumed', async () => {
  const world = await createWorld({ files: { a: 'A', b: 'B' } });
  const reads =
    (...ids) =>
    (_body, response) => {
      const tool_calls = ids.map((id, index) => ({
        index,
        id,
        function: { name: 'read', arguments: `{"path":"${'ab'[index]}"}` },
      }));
      response.writeHead(200, SSE).end(piece({ tool_calls }) + ending());
    };
  await world.exec([reads('call_0', 'functions.read:0'), reads('call_0', 'x'.repeat(80))]);
  const { messages } = (await world.exec([reads('call_0')], { args: ['--continue'] })).requests.at(-1);
  const ids = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect(new Set(ids).size).toBe(5);
  for (const id of ids) expect(id).toMatch(/^[\w-]{1,40}$/);
  expect(messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(ids);
});

test('tokens and their cost are totalled, in the result and the summary', async () => {
  const world = await createWorld({
    files: { a: 'A' },
    config: { provider: { price: { input: 2, cached_input: 0.5, output: 10 } } },
  });
  const usage = { prompt_tokens: 3000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 2000 } };
  const reply = (delta) => (_body, response) => void response.writeHead(200, SSE).end(piece(delta) + ending(usage));
  const steps = [
    reply({ tool_calls: [{ index: 0, id: 'a', function: { name: 'read', arguments: '{"path":"a"}' } }] }),
    reply({ content: 'Done.' }),
  ];
  expect((await world.exec(steps)).result.usage).toEqual({ input: 6000, cached: 4000, output: 200, cost: 0.008 });
  world.model.play(steps);
  expect((await world.run(['exec', 'Go.'])).stderr).toContain('6,000 tokens in (4,000 cached), 200 out, cost 0.0080.');
});

describe('images', () => {
  const HEADS = { png: '89504e470d0a1a0a', jpeg: 'ffd8ffe0', gif: '474946383961', webp: '524946460400000057454250' };
  const files = Object.fromEntries(
    Object.entries(HEADS).map(([type, head]) => [`${type}.dat`, Buffer.from(head, 'hex')]),
  );

  test('each kind is told by its first bytes, and reaches the model', async () => {
    const world = await createWorld({ files });
    const run = await world.exec([], { args: Object.keys(files).flatMap((name) => ['--image', name]) });
    for (const type of Object.keys(HEADS))
      expect(JSON.stringify(run.requests[0])).toContain(
        `data:image/${type};base64,${files[`${type}.dat`].toString('base64')}`,
      );
  });

  test.each([
    ['text.png', 'is not a PNG, JPEG, GIF or WebP'],
    ['missing.png', 'does not exist'],
    ['.', 'is not a file'],
    ['png.dat', 'the limit is 3.8 MB'],
    ['scan.key', 'is a secret file'],
  ])('%s is refused, and nothing is sent', async (name, why) => {
    const world = await createWorld({ files: { ...files, 'text.png': 'words', 'scan.key': files['gif.dat'] } });
    truncateSync(world.path('png.dat'), 4 * 1024 * 1024);
    const run = await world.exec([], { args: ['--image', name] });
    expect([run.code, run.requests]).toEqual([2, []]);
    expect(run.result.reason).toContain(why);
  });

  test('a model that takes none refuses a new image, and goes on without an earlier one', async () => {
    const ollama = await startServer(ollamaRoutes({ plain: 1 }));
    const world = await createWorld({ files });
    const args = ['--image', 'png.dat'];
    await world.exec([], { args });
    world.configure({ provider: { type: 'ollama', base_url: ollama.origin, model: 'plain' } });
    const refused = await world.exec([], { args: ['--continue', ...args] });
    expect([refused.code, ollama.prompts()]).toEqual([2, []]);
    expect(refused.result.reason).toContain('plain takes no images');

    const resumed = await world.exec([], { args: ['--continue'] });
    expect(ofType(resumed, 'notice')[0].text).toContain('left out');
    expect(ollama.prompts()[0].body).not.toContain(files['png.dat'].toString('base64'));
  });
});
