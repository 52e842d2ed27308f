import { describe, expect, it } from 'vitest';
import { read, say, sse } from '../support/scripted-model.ts';
import { FORMATS } from './mock-formats.ts';
import { mockServer, wireTo } from './mock-server.ts';

async function failing(step, type = 'openai_compat') {
  return (await wireTo(await mockServer(type, [step]))).fault();
}

describe.each(Object.keys(FORMATS))('%s', (type) => {
  it.each([
    ['a stream that drops', { ...read('a'), end: 'dropped' }, { kind: 'transient' }],
    ['a stream that ends early', { ...read('a'), end: 'early' }, { kind: 'transient' }],
    ['an empty answer', (response) => response.end(), { kind: 'transient' }],
    ['an overloaded server', { status: 529, message: 'Overloaded' }, { kind: 'transient' }],
    [
      'a rate limit',
      { status: 429, message: 'x', headers: { 'retry-after': '7' } },
      { kind: 'transient', retryAfterMs: 7000 },
    ],
    ['an overflow', { status: 400, message: FORMATS[type].overflow }, { kind: 'overflow' }],
    ['a web page', (response) => response.end('<!doctype html>'), { kind: 'fatal' }],
  ])('tells %s', async (_, step, fault) => {
    expect((await failing(step, type)).fault).toMatchObject(fault);
  });

  it('tells a server that is down', async () => {
    const mock = await mockServer(type);
    mock.close();
    expect((await (await wireTo(mock)).fault()).fault).toEqual({ kind: 'unreachable' });
  });

  it('sends nothing to where it is redirected', async () => {
    const other = await mockServer(type);
    const headers = { location: other.origin + FORMATS[type].path };
    const error = await failing({ status: 307, headers }, type);
    expect([error.fault.kind, other.connections]).toEqual(['fatal', 0]);
    expect(error.message).toContain('base_url');
  });

  it("rejects with the signal's reason", async () => {
    const stop = new AbortController();
    const reason = new Error('enough');
    const mock = await mockServer(type, [(response) => response.write('\n', () => stop.abort(reason))]);
    await expect((await wireTo(mock)).ask({}, stop.signal)).rejects.toBe(reason);
  });
});

it.each([
  ['request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it', 400],
  ["This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.", 400],
  [
    "This model's maximum context length is 8192 tokens. However, you requested 9500 tokens (9000 in the messages, 500 in the completion).",
    400,
  ],
  ["This model's maximum context length is 8192 tokens. However, your request has 9000 input tokens.", 400],
  ['prompt is too long: 9000 tokens > 8192 maximum', 400],
  ['input length and `max_tokens` exceed context limit: 9000 + 100 > 8192', 400],
  [
    'Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens',
    400,
  ],
  [
    'The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 9000 >= n_ctx: 8192)',
    400,
  ],
  ['The input token count (9000) exceeds the maximum number of tokens allowed (8192).', 400],
  ['input_ids size (9000) + current sequence length (0) exceeds max length (8192)', 500],
  ['Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)', 400],
  [
    'Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens. Please reduce the length of the messages.',
    400,
  ],
  [
    "request requires 9500 total tokens (9000 input + 500 output), which exceeds the model's maximum context length of 8192 tokens",
    500,
  ],
  ['The decoder prompt (length 9000) is longer than the maximum model length of 8192.', 400],
  ["The input (9,000 tokens) is longer than the model's context length (8,192 tokens).", 400],
  [
    "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of 9500 tokens: 9000 tokens from the input messages and 500 tokens for the completion.",
    400,
  ],
  ["This model's maximum prompt length is 8192 but the request contains 9000 tokens", 400],
  ['prompt token count of 9000 exceeds the limit of 8192', 400],
  ['Request too large for m on tokens per min (TPM): Limit 8192, Requested 9000.', 429],
])('reads the sizes in "%s"', async (message, status) => {
  expect((await failing({ status, message })).fault).toEqual({ kind: 'overflow', window: 8192, promptTokens: 9000 });
});

it.each([
  ['Input is too long for requested model', 'overflow'],
  ['Please reduce the length of the messages or completion', 'overflow'],
  ["Invalid 'tools[0].name': string too long. Expected a string with maximum length 64, but got length 70.", 'fatal'],
])('takes "%s" as %s', async (message, kind) => {
  expect((await failing({ status: 400, message })).fault).toEqual({ kind });
});

it.each([
  [401, 'Incorrect key', /api_key/],
  [404, 'No such model', /model and base_url/],
  [429, 'insufficient_quota', /Add credit/],
  [400, 'Your credit balance is too low', /Add credit/],
  [500, 'model requires more system memory (9 GiB) than is available', /smaller context_window/],
])('gives up at %i "%s", with the next step', async (status, message, next) => {
  expect(await failing({ status, message })).toMatchObject({
    fault: { kind: 'fatal' },
    message: expect.stringMatching(next),
  });
});

it('reads Retry-After as a date', async () => {
  const headers = { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() };
  expect((await failing({ status: 503, headers })).fault.retryAfterMs / 3_600_000).toBeCloseTo(1, 1);
});

it.each([
  ['anthropic', sse({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }), 'transient'],
  ['openai', sse({ type: 'response.failed', response: { error: { code: 'context_length_exceeded' } } }), 'overflow'],
  ['openai', sse({ type: 'error', code: 'insufficient_quota', message: 'No more' }), 'fatal'],
  ['anthropic', sse({ type: 'content_block_start' }), 'fatal'],
  ['ollama', '{"message":{"content":"a"}}\n{"error":"the runner stopped"}\n', 'transient'],
  ['openai_compat', 'error: {"code":400,"message":"the request exceeds the available context size"}\n\n', 'overflow'],
  ['openai_compat', `data: {"choices":[{"del\n\n${sse('[DONE]')}`, 'transient'],
])('tells an error inside a stream from %s: %s', async (type, stream, kind) => {
  expect((await failing((response) => response.end(stream), type)).fault.kind).toBe(kind);
});

it('asks for no wait when a kept connection turns out to be closed', async () => {
  const wire = await wireTo(await mockServer('openai_compat', [say('Hi.'), (response) => response.destroy()]));
  await wire.ask();
  expect((await wire.fault()).fault).toEqual({ kind: 'transient', retryAfterMs: 0 });
});

it('follows a redirect within the server, but not for ever', async () => {
  const again = { status: 308, headers: { location: '/v1/chat/completions' } };
  const wire = await wireTo(await mockServer('openai_compat', [again, say('Here.'), ...Array(4).fill(again)]));
  expect((await wire.ask()).text).toBe('Here.');
  expect((await wire.fault()).fault.kind).toBe('fatal');
});

it('does not wait for a server that stays on the line after the end', async () => {
  const stream = FORMATS.openai_compat.stream(say('Hi.'), 1).join('');
  expect((await failing((response) => response.write(stream))).text).toBe('Hi.');
});

it.each([
  ['event', 'data: ', 'x'.repeat(1 << 20)],
  ['reply', '', sse({ choices: [{ delta: { reasoning: 'x'.repeat(1 << 20) } }] })],
])('stops an endless %s', async (_, start, piece) => {
  const error = await failing((response) => {
    const more = () => response.write(piece, (failed) => failed || more());
    response.write(start, more);
  });
  expect(error.message).toMatch(/more than 32 MB/);
});
