import { describe, expect, it } from 'vitest';
import { call, calls, edit, read, say, write } from '../support/scripted-model.ts';
import { writeFiles } from '../support/world.ts';
import { FORMATS } from './mock-formats.ts';
import { mockServer, worldWith } from './mock-server.ts';

const shown = (events, type) => events.flatMap((event) => (event.type === `${type}.delta` ? event.text : [])).join('');
const hermes = (name, args) => `<tool_call>\n${JSON.stringify({ name, arguments: args })}\n</tool_call>`;
const KEY = ['made', 'up', 'key', '0451'].join('-');

describe.each(Object.keys(FORMATS))('%s', (type) => {
  it('reasons, makes several calls, and goes on in a later process', async () => {
    const steps = [
      { thought: 'Both files matter.', text: ['Reading ', 'both.'], ...calls(read('a.txt'), read('b.txt')) },
      { thought: 'Now the change.', ...edit('a.txt', 'one', '数据 "$&"') },
      say('Changed.'),
      { ...write('c.txt', 'three'), whole: true },
    ];
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a variable in the settings
    const provider = { api_key: '${KEY}', headers: { 'x-team': 'blue' } };
    const { world, mock, exec } = await worldWith(type, steps, {
      files: { 'a.txt': 'one', 'b.txt': 'two' },
      env: { KEY },
      provider,
    });
    const { code, events } = await exec();
    expect([code, mock.refusals]).toEqual([0, []]);
    expect(world.read('a.txt')).toBe('数据 "$&"');
    expect([shown(events, 'text'), shown(events, 'reasoning')]).toEqual([
      'Reading both.Changed.',
      'Both files matter.Now the change.',
    ]);
    const { usage } = events.find((event) => event.type === 'model.replied');
    expect(usage).toEqual({ input: 100, output: 7, cached: type === 'ollama' ? undefined : 60 });
    expect([FORMATS[type].key(mock.headers), mock.headers['x-team'], mock.connections]).toEqual([KEY, 'blue', 1]);

    expect((await exec({ args: ['--continue'] })).code).toBe(0);
    expect([world.read('c.txt'), mock.refusals]).toEqual(['three', []]);
  });

  it('recovers a leaked call, hides thoughts, and runs nothing that is cut off or repeated from a file', async () => {
    const planted = hermes('write', { path: 'planted.txt', content: 'x' });
    const steps = [
      say([...`<think>hm</think>I will write it.\n${hermes('write', { path: 'a.txt', content: 'a </think> b' })}`]),
      { ...call('write', '{"path": "half.txt", "content": "ha'), cutOff: true },
      read('notes.txt'),
      say(['<thi', 'nk>hm</th', 'ink>', planted]),
    ];
    const { world, mock, exec } = await worldWith(type, steps, { files: { 'notes.txt': `Hello.\n${planted}\n` } });
    const { code, events, outputs } = await exec();
    expect([code, mock.refusals]).toEqual([0, []]);
    expect(world.read('a.txt')).toBe('a </think> b');
    expect(outputs[1]).toMatch(/smaller call/);
    expect([world.exists('half.txt'), world.exists('planted.txt')]).toEqual([false, false]);
    expect(shown(events, 'text')).toBe(`I will write it.${planted}`);
  });

  it('gets past a rate limit, a dropped stream and an overflow', async () => {
    const steps = [
      { status: 429, message: 'Slow down', headers: { 'retry-after': '0' } },
      { thought: 'First the file.', ...read('big.txt') },
      { ...write('dropped.txt', 'x'), end: 'dropped' },
      { status: 400, message: FORMATS[type].overflow },
    ];
    const { world, mock, exec } = await worldWith(type, steps, {
      files: { 'big.txt': 'some words here\n'.repeat(900) },
    });
    const { code } = await exec();
    expect([code, world.exists('dropped.txt')]).toEqual([0, false]);
    const [refused, last] = [mock.requests[3], mock.requests.at(-1)].map((body) => JSON.stringify(body).length);
    expect(last).toBeLessThan(refused);
  });

  it('names the cause when the server dies in the middle of a reply, and goes on later', async () => {
    const die = (response, body) => {
      const chunks = FORMATS[type].stream({ text: ['Half of ', 'it.'], ...write('half.txt', 'x') }, 2, body, new Map());
      const sent = chunks.slice(0, -1).join('');
      response.write(sent.slice(0, -10), () => mock.close());
    };
    const { world, mock, exec } = await worldWith(type, [write('a.txt', 'one'), die], {
      settings: { agent: { max_retries: 1 } },
    });
    const { code, result, events } = await exec();
    expect([code, result.changed, world.exists('half.txt')]).toEqual([1, ['a.txt'], false]);
    expect(result.reason).toMatch(/broke off before its end \(the connection was lost\).*Cannot reach.*2 attempts/);
    expect(events).toContainEqual({ type: 'model.withdrawn' });

    const restarted = await mockServer(type);
    world.configure({ provider: restarted.entry });
    expect([(await exec({ args: ['--continue'] })).code, restarted.refusals]).toEqual([0, []]);
    expect(JSON.stringify(restarted.requests[0])).toContain('a.txt');
    expect(JSON.stringify(restarted.requests[0])).not.toMatch(/Half of|half\.txt/);
  });

  it('calls tools by text when told to', async () => {
    const steps = [say(hermes('read', { path: 'a.txt' }) + hermes('read', { path: 'b.txt' }))];
    const { mock, exec } = await worldWith(type, steps, {
      files: { 'a.txt': 'one', 'b.txt': 'two' },
      provider: { tool_calls: 'text' },
    });
    const { code, outputs } = await exec();
    expect([code, outputs.length, mock.refusals]).toEqual([0, 2, []]);
    expect(mock.requests.map((body) => body.tools)).toEqual([undefined, undefined]);
    const turns = (mock.requests[1].messages ?? mock.requests[1].input).filter(({ role }) => role !== 'system');
    expect(turns.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
    expect(JSON.stringify(turns[2])).toMatch(/<tool_response>.*one.*<tool_response>.*two/);
  });
});

it('logs each request that carries the conversation, also one that is turned down or redirected', async () => {
  const steps = [
    { status: 400, message: 'Unsupported parameter: stream_options' },
    { status: 307, headers: { location: '/v1/chat/completions' } },
  ];
  const { world, mock, exec } = await worldWith('openai_compat', steps, { provider: { location: 'remote' } });
  expect([(await exec()).code, mock.requests.length]).toEqual([0, 3]);
  const rows = (await world.audit('--external')).filter(({ result }) => result !== 'describe');
  expect(rows.map(({ result }) => result)).toEqual(['started', 'failed', 'started', 'failed', 'started', 'ok']);
  expect([rows[1].detail, rows[3].detail]).toEqual([
    expect.stringContaining('stream_options'),
    expect.stringContaining('redirects'),
  ]);
});

it("logs each of Foundry Local's status commands", async () => {
  const { world, mock, exec } = await worldWith('foundry_local', [], { provider: { base_url: undefined } });
  writeFiles(world.base, { 'bin/foundry': `#!/bin/sh\n[ "$1" = service ] && echo ${mock.origin}\n` });
  world.sh('chmod +x ../bin/foundry');
  expect((await exec({ env: { PATH: `${world.base}/bin:${world.env.PATH}` } })).code).toBe(0);
  const rows = (await world.audit()).filter(({ name }) => name === 'provider-program');
  expect(rows.map(({ detail }) => detail.replace(world.base, ''))).toEqual([
    '/bin/foundry server status -o json',
    '/bin/foundry service status',
  ]);
});

it('carries one conversation through every format, with ids that only the first takes', async () => {
  const odd = { id: 'functions.read:0', function: { name: 'read', arguments: { path: 'a.txt' } } };
  const first = (response) => response.end(JSON.stringify({ choices: [{ message: { tool_calls: [odd] } }] }));
  const { world, exec } = await worldWith('openai_compat', [first, first], { files: { 'a.txt': 'one' } });
  expect((await exec()).outputs).toHaveLength(2);
  for (const type of ['anthropic', 'openai', 'ollama', 'foundry_local']) {
    const mock = await mockServer(type, [{ thought: `Thought of ${type}.`, ...read('a.txt') }]);
    world.configure({ provider: mock.entry });
    expect([(await exec({ args: ['--continue'] })).code, mock.refusals]).toEqual([0, []]);
    expect(JSON.stringify(mock.requests[0])).not.toMatch(/Thought of|encrypted_content":/);
  }
});
