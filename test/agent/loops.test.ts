import { describe, expect, it } from 'vitest';
import { bash, call, edit, read, say, sse } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const files = { a: 'n0', b: 'b' };
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();
const saying = (text, step) => ({ ...step, text });
const STUCK = 'I think that the fault must be in the parser, so I will look at it once more';

describe('loop detection', () => {
  it.each([
    ['identical calls in a row', {}, times(20, () => read('a')), 6],
    ['a lower repeat_threshold', { repeat_threshold: 3 }, times(20, () => read('a')), 3],
    ['two calls in turn with nothing changed', {}, times(20, () => [read('a'), read('b')]), 15],
    ['replies that say nearly the same', {}, times(20, (n) => saying(`${STUCK} (${n})`, bash(`echo ${n}`))), 4],
    ['a wider text window', { text_similarity_window: 7 }, times(20, (n) => saying(STUCK, bash(`echo ${n}`))), 7],
  ])('stops at %s', async (_, settings, steps, requests) => {
    const world = await createWorld({ files, config: { agent: { loop_detection: settings } } });
    const run = await world.exec(steps);
    expect([run.code, run.result.outcome, run.requests.length]).toEqual([5, 'loop', requests]);
  });

  it.each([
    [
      'edit, test, edit, test',
      times(12, (n) => [saying(STUCK, edit('a', `n${n}`, `n${n + 1}`)), saying(STUCK, bash('cat a'))]),
    ],
    ['the same short patter over new work', times(12, (n) => saying('Let me check the next one.', bash(`echo ${n}`)))],
  ])('lets %s go on', async (_, steps) => {
    expect((await (await createWorld({ files })).exec(steps)).code).toBe(0);
  });

  it('stops a reply that repeats one sentence without end', async () => {
    const endless = (_, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      const timer = setInterval(() => response.write(sse({ choices: [{ delta: { content: `${STUCK}. ` } }] })), 1);
      response.on('close', () => clearInterval(timer));
    };
    const { code, result } = await (await createWorld()).exec([endless]);
    expect([code, result.outcome]).toEqual([5, 'loop']);
  });
});

it.each([
  ['max_steps', 3],
  ['max_tokens', 1500],
  ['max_time', 0.5],
])('stops at agent.%s', async (key, value) => {
  const world = await createWorld({ config: { agent: { [key]: value } } });
  const { code, result } = await world.exec(times(30, (n) => bash(`sleep 0.1; echo ${n}`)));
  expect([code, result.outcome, result.reason]).toEqual([5, 'limit', expect.stringContaining(key)]);
});

it('mends near-miss names and quoted numbers, and keeps the rule of the tool that is meant', async () => {
  const world = await createWorld({ files: { a: 'one\ntwo\n' }, config: { agent: { permissions: { bash: 'deny' } } } });
  const { finished } = await world.exec([
    call('functions.Read_File', { file_path: 'a', offset: '2', limit: null }),
    call('str_replace', JSON.stringify(JSON.stringify({ path: 'a', old_string: 'one', new_string: '1' }))),
    call('shell', { cmd: 'touch b' }),
    call('write', { path: 'a', content: 'x', append: true }),
    say('Done.'),
  ]);
  expect(finished.map(({ name, status }) => `${name} ${status}`)).toEqual([
    'read ok',
    'edit ok',
    'bash refused',
    'write refused',
  ]);
  expect([finished[0].output.includes('one'), world.read('a'), world.exists('b')]).toEqual([false, '1\ntwo\n', false]);
});
