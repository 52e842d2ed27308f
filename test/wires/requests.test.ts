import { describe, expect, it } from 'vitest';
import { read, say, sse } from '../support/scripted-model.ts';
import { FORMATS } from './mock-formats.ts';
import { mockServer, wireTo } from './mock-server.ts';

const GO = { role: 'user', text: 'Go.' };
const PICTURE = { ...GO, images: [{ mediaType: 'image/png', base64: 'aGVsbG8=' }] };
const answered = (messages, { text, calls, state }) => [
  ...messages,
  { role: 'assistant', text, calls, state },
  ...calls.map(({ id, name }) => ({ role: 'tool', callId: id, name, text: 'ok' })),
];
const refusing = (message, status = 400) => ({ status, message });

describe.each(Object.keys(FORMATS))('%s', (type) => {
  it('sends images and the limit on output', async () => {
    const mock = await mockServer(type);
    await (await wireTo(mock, { max_output_tokens: 321 })).ask({ messages: [PICTURE] });
    expect(JSON.stringify(mock.requests)).toMatch(/aGVsbG8=/);
    expect(JSON.stringify(mock.requests)).toMatch(/"(?:max_tokens|max_output_tokens|num_predict)":321/);
  });

  it('sends a temperature where one is set', async () => {
    const mock = await mockServer(type, [], type === 'anthropic' ? {} : undefined);
    await (await wireTo(mock)).ask();
    await (await wireTo(mock, { temperature: 0 })).ask();
    expect(mock.requests.map((body) => (body.options ?? body).temperature)).toEqual([undefined, 0]);
  });

  it('ends before a stop string, and begins with the prefill where the server can go on from it', async () => {
    const mock = await mockServer(type, [say(['b', 'c EN', 'D d'])]);
    const reply = await (await wireTo(mock)).ask({ prefill: 'a ', stop: [' END'] });
    const continues = type === 'ollama' || type === 'openai_compat';
    expect([reply.text, reply.shown.text]).toEqual(Array(2).fill(continues ? 'a bc' : 'bc'));
    expect(JSON.stringify(mock.requests).includes('"a "')).toBe(continues);
  });

  it.each(['native', 'text'])('reads a message only once, with %s calls', async (tool_calls) => {
    let reads = 0;
    const counted = Object.defineProperty({ role: 'user' }, 'text', { get: () => `Go ${reads++ * 0}.` });
    const wire = await wireTo(await mockServer(type), { tool_calls });
    await wire.ask({ messages: [counted] });
    const first = reads;
    await wire.ask({ messages: [counted, { role: 'assistant', text: '', calls: [] }, GO] });
    expect(reads).toBe(first);
  });
});

it('does not double a prefill that the server repeats', async () => {
  const wire = await wireTo(await mockServer('openai_compat', [say(['Well', ' my', ' name'])]));
  expect((await wire.ask({ prefill: 'Well my' })).text).toBe('Well my name');
});

it('sends only what is needed, and nothing before it when the window is given', async () => {
  const mock = await mockServer('openai_compat');
  const wire = await wireTo(mock, { context_window: 4096 });
  await wire.describe();
  await wire.ask();
  expect(mock.paths).toEqual(['/v1/chat/completions']);
  expect(Object.keys(mock.requests[0])).toEqual(['model', 'stream', 'stream_options', 'tools', 'messages']);
});

it.each([
  ['library/m:latest does not support tools', 400],
  ['tools param requires --jinja flag', 500],
  ['"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set', 400],
  ['No endpoints found that support tool use.', 404],
])('changes to calls as text after "%s"', async (message, status) => {
  const mock = await mockServer('openai_compat', [
    refusing(message, status),
    say('<tool_call>{"name": "read", "arguments": {}}'),
  ]);
  const wire = await wireTo(mock);
  expect((await wire.ask()).calls).toHaveLength(1);
  await wire.ask();
  expect(mock.requests.map((body) => 'tools' in body)).toEqual([true, false, false]);
  expect(mock.requests[1].messages[0].content).toContain('"name":"bash"');
});

it('notices that llama-server has left the tools out', async () => {
  const props = { default_generation_settings: { n_ctx: 4096 }, chat_template_caps: { supports_tools: false } };
  const blind = (response) =>
    response.end(sse({ choices: [{ delta: { content: 'I cannot.' } }], system_fingerprint: 'b1-3c5' }));
  const mock = await mockServer('openai_compat', [blind], { '/props': props });
  expect((await (await wireTo(mock, { context_window: 4096 })).ask()).shown.text).toBe('Done.');
  expect(mock.requests.map((body) => 'tools' in body)).toEqual([true, false]);
});

it('leaves out images that the server turns down, and tells the model', async () => {
  const mock = await mockServer('openai_compat', [
    refusing('image input is not supported - hint: provide the mmproj', 500),
  ]);
  await (await wireTo(mock)).ask({ messages: [PICTURE] });
  expect(mock.requests[1].messages[1].content).toMatch(/image was attached/);
});

it.each([
  ['openai_compat', 'Unrecognized request argument supplied: stream_options', 'stream_options'],
  ['openai', "Unsupported parameter: 'temperature' is not supported with this model.", 'temperature'],
])('does without a field that %s turns down: %s', async (type, message, field) => {
  const mock = await mockServer(type, [refusing(message), say('Hi.'), refusing(message)]);
  const wire = await wireTo(mock, { temperature: 0.5 });
  expect((await wire.ask()).text).toBe('Hi.');
  expect((await wire.fault()).fault.kind).toBe('fatal');
  expect(mock.requests.map((body) => field in body)).toEqual([true, false, false]);
});

it('never does without `store: false`', async () => {
  const mock = await mockServer('openai', [refusing("Unsupported parameter: 'store'")]);
  expect([(await (await wireTo(mock)).fault()).fault.kind, mock.requests.length]).toEqual(['fatal', 1]);
});

it("gives a gateway's signature back with its call", async () => {
  const call = { id: 'x', function: { name: 'read', arguments: '{}' }, extra_content: { signature: 's' } };
  const mock = await mockServer('openai_compat', [
    (response) => response.end(JSON.stringify({ choices: [{ message: { tool_calls: [call] } }] })),
  ]);
  const wire = await wireTo(mock);
  await wire.ask({ messages: answered([GO], await wire.ask()) });
  expect(mock.requests[1].messages[2].tool_calls[0]).toMatchObject(call);
});

describe.each(['anthropic', 'openai'])('reasoning from %s', (type) => {
  const thinking = { thought: 'Hm.', text: 'Private words.', ...read('private.txt') };

  it('is required back by the mock, and is kept without the words and calls that are redacted', async () => {
    const wire = await wireTo(await mockServer(type, [thinking]));
    const reply = await wire.ask();
    expect(JSON.stringify(reply.state)).not.toMatch(/private/i);
    expect((await wire.fault({ messages: answered([GO], { ...reply, state: undefined }) })).message).toMatch(
      /thinking|reasoning/,
    );
    expect((await wire.fault({ messages: [...answered([GO], reply).slice(0, -1), GO] })).message).toMatch(
      /followed by its result/,
    );
    expect((await wire.ask({ messages: answered([GO], { ...reply, text: '[redacted]' }) })).text).toBe('Done.');
  });

  it('is left out when nothing followed it', async () => {
    const wire = await wireTo(await mockServer(type, [{ thought: 'Hm.', calls: [], cutOff: true }]));
    const reply = await wire.ask();
    expect(reply.finish).toBe('length');
    expect((await wire.ask({ messages: [...answered([GO], reply), GO] })).text).toBe('Done.');
  });
});

it('withdraws thinking that compaction has made invalid, and keeps what comes after', async () => {
  const mock = await mockServer(
    'anthropic',
    ['Old.', 'New.'].map((thought) => ({ thought, ...read('a') })),
  );
  const wire = await wireTo(mock);
  const compacted = answered([{ role: 'user', text: 'A summary.' }], await wire.ask());
  await wire.ask({ messages: answered(compacted, await wire.ask({ messages: compacted })) });
  expect(mock.refusals).toEqual([expect.stringContaining('signature')]);
  expect(JSON.stringify(mock.requests.at(-1)).match(/Old\.|New\./g)).toEqual(['New.']);
});

it('marks the system prompt and the last two user turns for the cache', async () => {
  const mock = await mockServer('anthropic', Array(4).fill({ calls: [...read('a').calls, ...read('b').calls] }));
  const wire = await wireTo(mock);
  let messages = [GO];
  for (let step = 0; step < 4; step++) messages = answered(messages, await wire.ask({ messages }));
  const { system, messages: turns } = mock.requests.at(-1);
  const marks = [system, ...turns.map(({ content }) => content)].map((blocks) =>
    blocks.map((block) => +('cache_control' in block)).join(''),
  );
  expect(marks).toEqual(['1', '0', '00', '00', '00', '01', '00', '01']);
});
