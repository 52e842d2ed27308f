import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { hermesSyntax, xmlSyntax } from '../../src/models/embedded/host/call-syntax.ts';
import { ReplyReader } from '../../src/models/embedded/host/reply-reader.ts';
import { ModelError } from '../../src/models/wire.ts';
import { CallDeltas } from '../../src/models/wires/call-deltas.ts';
import { EventReader } from '../../src/models/wires/event-reader.ts';
import { parseObject } from '../../src/models/wires/json.ts';
import { cut } from '../support/cut.ts';
import { damaged, fuzzing, soup } from '../support/garbage.ts';
import { calls, read, say, sse, write } from '../support/scripted-model.ts';
import { LEAKS, sorted } from './leaks.ts';
import { FORMATS } from './mock-formats.ts';
import { mockServer, TOOLS, wireTo } from './mock-server.ts';

const points = fc.array(fc.nat(), { maxLength: 30 });
const MARKUP = [
  ...Object.values(LEAKS),
  ...['<think>', '</think>', '<tool_call>', '</tool_call>', '<function=read>', '<parameter=limit>', '</parameter>'],
  ...['<|channel|>analysis<|message|>', '<|end|>', '{"name": "', '```', '`', '\n', '\r\n', ' ', '"', '\\', '{', '}'],
];

describe.each(Object.keys(FORMATS))('%s', (type) => {
  const step = { thought: 'Hm.', text: ['One', ' two'], ...calls(read('a'), write('b', 'c')) };
  const given = [step, 1, { messages: [] }, new Map()];
  const stream = FORMATS[type].stream(...given).join('');
  const frame = type === 'ollama' ? (event) => `${JSON.stringify(event)}\n` : sse;

  async function expectSoundOrNamed(answers, numRuns) {
    const mock = await mockServer(type);
    const wire = await wireTo(mock);
    const property = fc.asyncProperty(answers, async (answer) => {
      mock.steps = [(response) => response.end(answer)];
      const reply = await wire.fault();
      if (reply instanceof Error) return void expect(reply).toBeInstanceOf(ModelError);
      const texts = [reply.text, ...reply.calls.flatMap(({ id, name, arguments: json }) => [id, name, json])];
      expect(texts.filter((text) => typeof text !== 'string')).toEqual([]);
      expect(Object.values(reply.usage ?? {}).filter((count) => !Number.isSafeInteger(count))).toEqual([]);
      // Whatever was taken in must be fit to send back.
      const results = reply.calls.map(({ id, name }) => ({ role: 'tool', callId: id, name, text: 'ok' }));
      const before = mock.requests.length;
      await wire.fault({ messages: [{ role: 'assistant', ...reply }, ...results, { role: 'user', text: 'On.' }] });
      expect(mock.requests.length).toBeGreaterThan(before);
    });
    await fc.assert(property, fuzzing(numRuns));
  }

  it('gives a sound reply or a named error for events of the wrong shape', async () => {
    const events = stream.match(/\{.*/g).map((line) => JSON.parse(line));
    const streams = damaged(events).map((all) => all.map((event) => frame(event ?? null)).join(''));
    await expectSoundOrNamed(
      fc.oneof(streams, streams, damaged(FORMATS[type].whole(...given)).map(JSON.stringify)),
      80,
    );
  });

  it('does so for broken framing', () => expectSoundOrNamed(soup([...stream.split(/(?<=\n)/), '\n', '\r', '<']), 20));

  it('takes no stream that was cut short for a reply with less in it', async () => {
    const mock = await mockServer(type, [(response) => response.end(stream)]);
    const wire = await wireTo(mock);
    const { text, calls } = await wire.ask();
    const property = fc.asyncProperty(fc.noBias(fc.nat(stream.length)), async (length) => {
      mock.steps = [(response) => response.end(stream.slice(0, length))];
      const reply = await wire.fault();
      expect(reply).toMatchObject(reply instanceof Error ? { fault: { kind: 'transient' } } : { text, calls });
    });
    await fc.assert(property, fuzzing(25));
  });

  it('refuses a reply of over a thousand calls', async () => {
    const wire = await wireTo(await mockServer(type, [calls(...Array(1001).fill(read('a')))]));
    expect((await wire.fault()).message).toContain('more than 1000 tool calls');
  });
});

it('names a value that is nested too deeply to be written out', async () => {
  const xml = `<function=read><parameter=more>${'['.repeat(50_000)}${']'.repeat(50_000)}</parameter></function>`;
  const reply = await (await wireTo(await mockServer('openai_compat', [say(xml)]))).fault();
  // Newer versions of Node write out any depth.
  expect(reply instanceof ModelError || reply.calls?.length === 1).toBe(true);
});

it('finds the same events in any text however it is cut', () => {
  const texts = soup([
    'data: ',
    '{"a":1}',
    '[DONE]',
    'error: ',
    ': note',
    'event: x',
    '\n',
    '\n\n',
    '\r\n',
    '\r',
    '{',
    ' ',
  ]);
  const eventsOf = (pieces) => {
    const reader = new EventReader();
    const events = [...pieces.flatMap((piece) => reader.push(piece)), ...reader.end(), 'end'];
    // A reply fails at the first event that cannot be read.
    return events.slice(
      0,
      events.findIndex((data) => data !== '[DONE]' && !parseObject(data)),
    );
  };
  const same = (text, at) => void expect(eventsOf(cut(text, at))).toEqual(eventsOf([text]));
  fc.assert(fc.property(texts, points, same), fuzzing(1000));
});

it('joins the same calls however their arguments are cut, and whatever the server repeats or leaves out', () => {
  const json = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { minKeys: 1 }).map(JSON.stringify);
  const call = fc.record({ name: fc.constantFrom('read', 'write'), json, at: points });
  const habits = fc.record({
    index: fc.constantFrom('counted', 'zero', 'none'),
    id: fc.constantFrom('first', 'each', 'none'),
    repeatsName: fc.boolean(),
  });
  const joins = (meant, { index, id, repeatsName }) => {
    const deltas = new CallDeltas();
    for (const [number, { name, json, at }] of meant.entries()) {
      for (const [position, piece] of cut(json, at).entries()) {
        deltas.push({
          index: { counted: number, zero: 0 }[index],
          id: id === 'each' || (id === 'first' && position === 0) ? `call_${number}` : undefined,
          name: repeatsName || position === 0 ? name : undefined,
          arguments: piece,
        });
      }
    }
    expect(deltas.end().map((one) => [one.name, one.arguments])).toEqual(meant.map((one) => [one.name, one.json]));
  };
  fc.assert(fc.property(fc.array(call, { maxLength: 4 }), habits, joins), fuzzing(300));
});

it('sorts broken markup the same however it is cut, and loses no text where it finds none', () => {
  const same = (text, at, taught) => {
    const outcome = (pieces) => ({ ...sorted(pieces, { taught }), early: undefined });
    const whole = outcome(text);
    for (const pieces of [cut(text, at), [...text]]) expect(outcome(pieces)).toEqual(whole);
    if (whole.calls.length === 0 && !/<think>|<\|/.test(text)) expect(whole.text).toBe(text);
  };
  fc.assert(fc.property(soup(MARKUP, 8), points, fc.boolean(), same), fuzzing(600));
});

it("reads the engine's reply the same however it is cut", () => {
  const texts = soup(['<think>', '</think>', '<tool_call>', '`', '```', '\n', ' ', 'END', '\n\nQ:', 'word']);
  const same = (text, at, hasTools, thinking) => {
    const outcome = (pieces) => {
      const shown = { text: '', reasoning: '' };
      const onDelta = (delta) => {
        shown[delta.type] += delta.text;
      };
      const reader = new ReplyReader({ stop: ['END', '\n\nQ:'], hasTools, thinking, onDelta });
      for (const piece of pieces) reader.push(piece);
      reader.end();
      expect(reader.text).toBe(shown.text);
      return { ...shown, state: reader.state, call: reader.state === 'call' && reader.pending };
    };
    for (const pieces of [cut(text, at), [...text]]) expect(outcome(pieces)).toEqual(outcome([text]));
  };
  fc.assert(fc.property(texts, points, fc.boolean(), fc.boolean(), same), fuzzing(1000));
});

it("reads any text as the engine's calls", () => {
  const reads = (text, syntax) =>
    syntax.parse(text, TOOLS).every((call) => typeof call.name === 'string' && call.arguments.length > 0);
  fc.assert(fc.property(soup(MARKUP), fc.constantFrom(hermesSyntax, xmlSyntax), reads), fuzzing(500));
});
