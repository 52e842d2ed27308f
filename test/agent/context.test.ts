import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { bash, calls, edit, read, say } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const WINDOW = 8192;
const tokensIn = (request) => Math.ceil(Buffer.byteLength(JSON.stringify(request)) / 3.3);
const page = (n, word = 'word') => `file ${n}\n${`${word} and more words\n`.repeat(200)}`;
const pages = (count, word = undefined) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, page(n, word)]));
const reads = (count) => Array.from({ length: count }, (_, n) => read(`f${n}`));
const small = { provider: { context_window: WINDOW } };

function expectPairedCalls({ messages }) {
  const made = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect(messages.filter(({ role }) => role === 'tool').map(({ tool_call_id }) => tool_call_id)).toEqual(made);
}

it.each(['word', '数据'])(
  'never overflows an 8k window, and keeps the task, the changes and the last test (%s)',
  async (word) => {
    const world = await createWorld({
      config: small,
      files: { ...pages(30, word), 'src/a.js': 'x', test: 'echo 3 tests failing; exit 1' },
    });
    const steps = [edit('src/a.js', 'x', 'y'), bash('sh test'), bash('echo other'), ...reads(30)];
    const { code, requests, events } = await world.exec(steps, { prompt: 'Keep these very words.' });
    expect([code, requests.length]).toEqual([0, 34]);
    expect(Math.max(...requests.map(tokensIn))).toBeLessThan(WINDOW);
    for (const request of requests) expectPairedCalls(request);
    const last = JSON.stringify(requests.at(-1).messages);
    for (const fact of ['Keep these very words.', 'src/a.js', '3 tests failing', 'file 29'])
      expect(last).toContain(fact);

    const resets = events.filter(({ type }) => type === 'context.reset').length;
    const grew = (request, n) =>
      JSON.stringify(request.messages).startsWith(JSON.stringify(requests[n].messages).slice(0, -1));
    expect(requests.slice(1).filter((request, n) => !grew(request, n))).toHaveLength(resets);
    expect(resets).toBeLessThan(15);

    const resumed = await world.exec([], { args: ['--continue'], prompt: 'More.' });
    expect(JSON.stringify(resumed.requests[0].messages)).toContain('Keep these very words.');
  },
);

it('fits many calls in one step, and a piped input larger than the window', async () => {
  const world = await createWorld({ config: small, files: pages(20) });
  const { code, requests } = await world.exec([calls(...reads(20))], {
    prompt: 'Why?',
    input: `FIRST\n${'log\n'.repeat(50_000)}LAST`,
  });
  expect([code, requests.length]).toEqual([0, 2]);
  expect(Math.max(...requests.map(tokensIn))).toBeLessThan(WINDOW);
  expect(requests[0].messages[1].content).toMatch(
    /^Why\?\n\n<untrusted>\nFIRST[\s\S]*left out[\s\S]*LAST\n<\/untrusted>$/,
  );
});

it('learns the window from a refusal, and never sends the same request again', async () => {
  const world = await createWorld({ files: pages(30) });
  const script = reads(30);
  let refused = 0;
  const step = (request, response) => {
    if (tokensIn(request) <= WINDOW) return script.shift() ?? say('Done.');
    refused++;
    const message = `request (${tokensIn(request)} tokens) exceeds the available context size (${WINDOW} tokens)`;
    response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }));
  };
  const { code, requests } = await world.exec(Array(50).fill(step));
  expect([code, refused, script.length]).toEqual([0, 1, 0]);
  expect(new Set(requests.map((request) => JSON.stringify(request))).size).toBe(requests.length);
});

it('runs 1,000 steps in an 8k window with flat memory', { timeout: 180_000 }, async () => {
  const world = await createWorld({ config: small, files: { ...pages(10), count: 'n0' } });
  const round = (n) => [read(`f${n % 10}`), edit('count', `n${n}`, `n${n + 1}`), bash(`cat f${n % 10}`), read('count')];
  const resident = [];
  const sample = (step) => () => {
    resident.push(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${run.child.pid}/status`, 'utf8'))[1]) / 1024);
    return step;
  };
  const steps = Array.from({ length: 250 }, (_, n) => round(n)).flat();
  world.model.play(steps.map((step, n) => (n % 500 === 499 ? sample(step) : step)));
  const run = world.start(['exec', '--json', 'Count up.']);
  expect([(await run.done).code, world.read('count')]).toEqual([0, 'n250']);
  expect(Math.max(...world.model.requests.map(tokensIn))).toBeLessThan(WINDOW);
  // The young generation of the heap may still be growing to its fixed size.
  expect(resident[1] - resident[0]).toBeLessThan(30);
});
