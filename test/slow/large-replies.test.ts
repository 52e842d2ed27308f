// Each of these takes seconds where the time is linear, and hours where it is not, so the limit on a test tells which.
import { describe, expect, it, vi } from 'vitest';
import { problemsIn, symbolsIn } from '../../src/links/lsp/replies.ts';
import { readAnswer } from '../../src/links/nodes/read-answer.ts';
import { hermesSyntax, xmlSyntax } from '../../src/models/embedded/host/call-syntax.ts';
import { ReplyReader } from '../../src/models/embedded/host/reply-reader.ts';
import { CallDeltas } from '../../src/models/wires/call-deltas.ts';
import { EventReader } from '../../src/models/wires/event-reader.ts';
import { say, sse, write } from '../support/scripted-model.ts';
import { LEAKS, sorted } from '../wires/leaks.ts';
import { FORMATS } from '../wires/mock-formats.ts';
import { mockServer, TOOLS, wireTo, worldWith } from '../wires/mock-server.ts';

vi.setConfig({ testTimeout: 120_000 });

const MB = 1_000_000;
const filled = (unit, length) => unit.repeat(Math.ceil(length / unit.length));
const inPieces = (text, size = 20) =>
  Array.from({ length: Math.ceil(text.length / size) }, (_, index) => text.slice(index * size, (index + 1) * size));
const CONTENT = filled('{ "a": `b` }\n<c> ', 5 * MB);
const ARGUMENTS = JSON.stringify({ path: 'a', content: CONTENT });

describe.each(Object.keys(FORMATS))('%s', (type) => {
  it('reads a reply of 10 MB in small deltas', async () => {
    const text = filled('Some words, [a link](b) and {braces}.\n', 10 * MB);
    const reply = await (await wireTo(await mockServer(type, [say(inPieces(text, 50))]))).ask();
    expect([reply.text === text, reply.shown.text === text]).toEqual([true, true]);
  });

  it('reads an argument of 5 MB in deltas of 20 bytes', async () => {
    const step = { calls: [{ name: 'write', args: JSON.parse(ARGUMENTS) }], split: inPieces };
    const reply = await (await wireTo(await mockServer(type, [step]))).ask();
    expect(reply.calls.map((call) => call.arguments === ARGUMENTS)).toEqual([true]);
  });
});

it.each([
  ['the name in every part', ARGUMENTS, 'write'],
  ['parts that look like objects', `{"content":"${'x'.repeat(8)}${filled('{}', 5 * MB)}"}`, undefined],
  ['arguments that are no JSON', `{a}${filled('}', 5 * MB)}`, 'write'],
])('joins 5 MB with %s', (_, json, name) => {
  const deltas = new CallDeltas();
  for (const piece of inPieces(json)) deltas.push({ index: 0, name, arguments: piece });
  expect(deltas.end().map((call) => call.arguments === json)).toEqual([true]);
});

it.each([
  ['an event', sse({ text: CONTENT })],
  ['a line', `${JSON.stringify({ text: CONTENT })}\n`],
  ['an answer', JSON.stringify({ text: CONTENT }, null, 1)],
])('reads %s of 5 MB that comes 20 bytes at a time', (_, stream) => {
  const reader = new EventReader();
  const events = [...inPieces(stream).flatMap((piece) => reader.push(piece)), ...reader.end()];
  expect(events.map((data) => JSON.parse(data).text === CONTENT)).toEqual([true]);
});

it.each(Object.entries(LEAKS))('recovers an argument of 5 MB that is leaked as %s', (_, leak) => {
  const path = filled('write ', 5 * MB);
  const messages = [{ role: 'tool', text: `<tool_call> ${filled('write x ', 6 * MB)}` }];
  const { calls } = sorted(inPieces(leak.replace('a.txt', path)), { messages });
  expect(calls.map(([, json]) => JSON.parse(json).path === path)).toEqual([true]);
});

const HALF_OPENED = [
  ...[
    '<tool_call>',
    '<tool_call>{',
    '<tool_call>\n<function=write>\n<parameter=path>\n',
    '<function=',
    '<function=a>{}<parameter=b>',
  ],
  ...[
    '[TOOL_CALLS]',
    '<|python_tag|>',
    '<|channel|>',
    '<|start|>assistant<|message|>x',
    '<think>',
    '</think',
    '<tool_cal',
  ],
  ...[
    '```json\n',
    '`',
    '`<tool_call>` ',
    '{',
    '[\n',
    '{"name": "',
    '{"name": "write", "arguments": {\n',
    ' ',
    '\n',
    '\\',
  ],
].map((unit) => [JSON.stringify(unit), filled(unit, 2 * MB)]);
const OBJECT = '{"name": "write", "arguments": {"path": "';
const RUNS = [
  ...HALF_OPENED,
  ['spaces after a call', `${OBJECT}a"}}${filled(' ', 2 * MB)}.`],
  ['backslashes in a call', `${OBJECT}${filled('\\', 2 * MB)}"}}`],
];

describe.each(RUNS)('a long run of %s', (_, text) => {
  it("is sorted the same from a server's deltas as when whole", () => {
    const outcome = (pieces) => JSON.stringify({ ...sorted(pieces), early: undefined });
    expect(outcome(inPieces(text)) === outcome(text)).toBe(true);
  });

  it('is read by the engine', () => {
    const outcome = (pieces) => {
      const reader = new ReplyReader({ stop: ['END'], hasTools: true, thinking: false, onDelta() {} });
      for (const piece of pieces) reader.push(piece);
      reader.end();
      return reader.text;
    };
    expect(outcome(inPieces(text)) === outcome([text])).toBe(true);
    for (const syntax of [hermesSyntax, xmlSyntax]) expect(syntax.parse(text, TOOLS).length).toBeLessThan(2);
  });
});

it("reads a node's answer of 10 MB", async () => {
  const text = filled('word ', 10 * MB);
  const deltas = inPieces(text, 50).map((piece) => sse({ type: 'text', text: piece }));
  const done = sse({ type: 'done', answer: { text, calls: [], finish: 'stop' } });
  expect((await readAnswer([...deltas, ...inPieces(done)], 'box', 'chat')).text === text).toBe(true);
});

it("reads 100,000 of a language server's findings", () => {
  const range = { start: { line: 1 } };
  expect(problemsIn(Array(100_000).fill({ range, message: 'Wrong.' }))).toHaveLength(100_000);
  expect(symbolsIn(Array(100_000).fill({ name: 'a', kind: 5, selectionRange: range }))).toHaveLength(100_000);
});

it('takes a 5 MB call and a 10 MB reply through the gate, the log and a resume', async () => {
  const text = Array.from({ length: MB }, (_, index) => `word${index}`).join(' ');
  const steps = [{ ...write('a', CONTENT), split: inPieces }, say(inPieces(text, 50))];
  const { world, exec } = await worldWith('openai_compat', steps, { provider: { context_window: 20_000_000 } });
  const { code, events } = await exec();
  expect([code, world.read('a') === CONTENT]).toEqual([0, true]);
  expect(events.findLast(({ type }) => type === 'model.replied').text === text).toBe(true);
  expect((await exec({ args: ['--continue'] })).code).toBe(0);
});
