import fc from 'fast-check';
import { expect, it } from 'vitest';
import { answers, chatRequest } from '../../src/links/nodes/messages.ts';
import { NodeError, readAnswer } from '../../src/links/nodes/read-answer.ts';
import { cut } from '../support/cut.ts';
import { damaged, fuzzing, soup } from '../support/garbage.ts';
import { sse } from '../support/scripted-model.ts';

const calls = [{ id: 'a', name: 'read', arguments: '{}' }];
const answer = { text: '数\n\ndata: x', calls, finish: 'stop', usage: { input: 3, output: 1 } };
const EVENTS = [{ type: 'alive' }, { type: 'text', text: answer.text }, { type: 'call' }, { type: 'done', answer }];
const FAILED = { type: 'failed', message: 'No.', fault: { kind: 'overflow', window: 4096 } };

async function outcome(pieces) {
  const deltas = [];
  const result = await readAnswer(pieces, 'box', 'chat', (delta) => deltas.push(delta)).catch((error) => error);
  return { deltas, result };
}

it('reads an answer the same however it is cut', async () => {
  const same = async (at) =>
    void expect(await outcome(cut(EVENTS.map(sse).join(''), at))).toEqual({
      deltas: EVENTS.slice(0, -1),
      result: answer,
    });
  await fc.assert(fc.asyncProperty(fc.array(fc.nat(), { maxLength: 60 }), same), fuzzing(100));
});

it('gives a sound answer or a named error for anything that a node sends', async () => {
  const framed = (events) => events.map((event) => sse(JSON.stringify(event ?? null))).join('');
  const streams = fc.oneof(
    damaged(EVENTS).map(framed),
    damaged([FAILED]).map(framed),
    soup([...EVENTS.map(sse), sse(FAILED), '\n', '\r\n']),
  );
  const isNamed = async (stream, at) => {
    const { deltas, result } = await outcome([stream]);
    expect(await outcome(cut(stream, at))).toEqual({ deltas, result });
    if (!(result instanceof Error)) expect(answers.chat.parse(result)).toEqual(result);
    else if (!(result instanceof NodeError)) expect(result.message).toBe('it ended early');
  };
  await fc.assert(fc.asyncProperty(streams, fc.array(fc.nat()), isNamed), fuzzing(300));
});

it('takes or turns down any request without throwing, also one with a large image', () => {
  const request = (base64) => ({
    system: '',
    messages: [
      { role: 'user', text: 'Go.', images: [{ mediaType: 'image/png', base64 }] },
      { role: 'assistant', text: '', calls, state: { origin: 'x', items: [] } },
      { role: 'tool', callId: 'a', name: 'read', text: 'ok' },
    ],
    tools: [{ name: 'read', description: '', parameters: {} }],
    stop: ['x'],
  });
  expect(chatRequest.safeParse(request('AAAA'.repeat(5_000_000))).success).toBe(true);
  const isChecked = (given) => {
    const { data } = chatRequest.safeParse(given);
    return data?.messages.every(({ text }) => typeof text === 'string') ?? true;
  };
  fc.assert(fc.property(damaged(request('AAAA')), isChecked), fuzzing(200));
});
