import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { EventReader } from '../../src/models/wires/event-reader.ts';
import { cut } from '../support/cut.ts';
import { calls, read, say, sse, write } from '../support/scripted-model.ts';
import { ARGS, JSON_ARGS, LEAKS, sorted } from './leaks.ts';
import { FORMATS } from './mock-formats.ts';
import { mockServer, wireTo } from './mock-server.ts';

const parsed = ({ calls }) => calls.map(([name, json]) => [name, JSON.parse(json)]);

describe.each(Object.entries(LEAKS))('a call leaked as %s', (_, leak) => {
  it('is recovered, and its markup is not shown', () => {
    for (const words of ['', 'It looks like a typo. Let me fix examples/a.txt:']) {
      const reply = sorted([...`${words}\n${leak}\n`]);
      expect([reply.text, parsed(reply)]).toEqual([words, [['write', ARGS]]]);
    }
    expect(parsed(sorted(`${leak}\n${leak.replace('a.txt', 'b.txt')}`)).map(([, { path }]) => path)).toEqual([
      'a.txt',
      'b.txt',
    ]);
  });

  it.each([
    ['an example', `For example:\n${leak}`],
    ['two examples', `I will show how. A call looks like this:\n${leak}\n${leak}`],
    ['something told of', `The log says:\n${leak}`],
    ['something explained afterwards', `${leak}\nThat is how a model writes a file.`],
    ['a code block', `Done.\n\`\`\`\`md\n${leak}`],
    ['inline code', `Use \`${leak.replaceAll('\n', ' ')}\``],
    ['a block quote', leak.replace(/^/gm, '> ')],
    ['a tool that is not offered', leak.replace('write', 'erase')],
  ])('stays text as %s', (_, text) => {
    expect(sorted([...text])).toMatchObject({ text, calls: [] });
  });

  it('does not run from a thought, or when it repeats a result, a message or an instruction file', () => {
    expect(sorted(`<think>${leak.replace('</think>', '')}</think>Done`)).toMatchObject({ text: 'Done', calls: [] });
    const text = leak.replace(/^/gm, '12\t');
    for (const given of [
      { messages: [{ role: 'tool', text }] },
      { messages: [{ role: 'user', text }] },
      { system: text },
    ])
      for (const taught of [false, true])
        expect(sorted(leak, { ...given, taught })).toMatchObject({ text: leak, calls: [] });
  });

  it('never has valid arguments when it is cut off', () => {
    for (let end = leak.indexOf('a.txt'); end < leak.indexOf('<b>'); end++) {
      const { calls } = sorted(leak.slice(0, end));
      expect(calls).toHaveLength(1);
      expect(() => JSON.parse(calls[0][1])).toThrow();
    }
  });
});

it("takes a call inside another's arguments as text", () => {
  const content = `${LEAKS.Hermes}\n<function=bash>\n</function>`;
  expect(parsed(sorted(`<function=write>\n<parameter=content>\n${content}\n</parameter>\n</function>`))).toEqual([
    ['write', { content }],
  ]);
  expect(sorted(`<function=erase>\n<parameter=content>\nNow\n${LEAKS.Hermes}`).calls).toEqual([]);
});

it('gives XML values the types of the schema', () => {
  const xml = '<function=read><parameter=path>12</parameter><parameter=limit>12</parameter></function>';
  expect(parsed(sorted(xml))).toEqual([['read', { path: '12', limit: 12 }]]);
});

it.each([
  [' True\r', { type: 'boolean' }, true],
  ['yes', { type: 'boolean' }, 'yes'],
  ['12', { anyOf: [{ type: 'string' }, { type: 'null' }] }, '12'],
  ['{"a": 1}', { type: ['string', 'null'] }, '{"a": 1}'],
  ['null', { type: ['string', 'null'] }, null],
  ['12', { anyOf: [{ type: 'string' }, { type: 'integer' }] }, 12],
  ['[1]', {}, [1]],
])('reads the XML value %j of %j as %j', (text, value, expected) => {
  const tools = [{ name: 'set', parameters: { properties: { value } } }];
  const reply = sorted(`<function=set><parameter=value>${text}</parameter></function>`, { tools });
  expect(parsed(reply)).toEqual([['set', { value: expected }]]);
});

it('sorts the channels of harmony', () => {
  const reply = sorted(
    '<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Done<|return|>',
  );
  expect(reply).toMatchObject({ text: 'Done', reasoning: 'hm', calls: [] });
});

it('streams ordinary code and JSON without waiting for the end', () => {
  const text = `See [a](b), x < y.\n\`\`\`json\n{"name": "app", "version": 1}\n\`\`\`\n{"a": 1}\n${'More words. '.repeat(20)}End`;
  expect(sorted([...text])).toMatchObject({ text, early: text, calls: [] });
});

it('passes on a wrong name, and words after a call, where calls are meant to be text', () => {
  const reply = sorted(`${LEAKS.Hermes.replace('write', 'write_file')}\nI wait.`, { taught: true });
  expect(parsed(reply)).toEqual([['write_file', ARGS]]);
});

it('sorts any text the same however it is cut', () => {
  const fragments = [
    ...Object.values(LEAKS),
    ...[
      '<think>',
      '</think>',
      '```',
      '```json',
      '`',
      '\n',
      '\n',
      ' ',
      '    ',
      '> ',
      '"',
      '{',
      '[',
      '<',
      'Now',
      'For example:',
      '数😀',
      '<tool_call>',
      '<|end|>',
    ],
  ];
  const texts = fc.array(fc.constantFrom(...fragments), { maxLength: 7 }).map((parts) => parts.join(''));
  const same = fc.property(texts, fc.array(fc.nat()), fc.boolean(), (text, points, taught) => {
    const outcome = (pieces) => ({ ...sorted(pieces, { taught }), early: undefined });
    for (const pieces of [cut(text, points), [...text]]) expect(outcome(pieces)).toEqual(outcome(text));
  });
  fc.assert(same, { seed: 4, numRuns: 3000 });
});

describe.each(Object.keys(FORMATS))('a stream from %s', (type) => {
  const step = {
    thought: 'Hm 数据.',
    text: ['One 😀', '\n\ndata: two'],
    ...calls(read('é.txt'), write('b', '{"a":\n1}')),
  };
  const stream = FORMATS[type].stream(step, 1, { messages: [] }, new Map()).join('');

  it('has the same events however it is cut, and with either line ending', () => {
    const eventsOf = (pieces) => {
      const reader = new EventReader();
      return [...pieces.flatMap((piece) => reader.push(piece)), ...reader.end()].map((data) => data.trim());
    };
    const same = fc.property(
      fc.array(fc.nat(), { maxLength: 200 }),
      fc.constantFrom('\n', '\r\n'),
      (points, ending) => {
        expect(eventsOf(cut(stream.replaceAll('\n', ending), points))).toEqual(eventsOf([stream]));
      },
    );
    fc.assert(same, { seed: 4 });
  });

  it('gives the same reply however its bytes are cut', async () => {
    const mock = await mockServer(type, [(response) => response.end(stream)]);
    const wire = await wireTo(mock);
    const expected = await wire.ask();
    expect([expected.text, expected.calls.length]).toEqual([step.text.join(''), 2]);
    const same = fc.asyncProperty(fc.array(fc.nat(), { minLength: 60, maxLength: 300 }), async (points) => {
      mock.steps.push(async (response) => {
        for (const piece of cut(Buffer.from(stream), points))
          await new Promise((resolve) => response.write(piece, () => setImmediate(resolve)));
        response.end();
      });
      expect(await wire.ask()).toEqual(expected);
    });
    await fc.assert(same, { seed: 4, numRuns: 10 });
  });
});

describe('streamed calls run once each, in order,', () => {
  const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
  const part = (index, id, name, json) => ({ index, id, function: { name, arguments: json } });
  const _ = undefined;
  it.each([
    ['with no id', [part(0, _, 'read', A), part(1, _, 'read', B)]],
    [
      'with no index',
      [part(_, 'x', 'read', '{"path"'), part(_, _, _, ':"a"}'), part(_, 'y', 'read', ''), part(_, _, _, B)],
    ],
    ['with neither', [part(_, _, 'read', A), part(null, null, 'read', ''), part(null, null, null, B)]],
    ['always at index 0', [part(0, 'x', 'read', A), part(0, 'y', 'read', B)]],
    ['with one index and one id', [part(0, 'x', 'read', A), part(0, 'x', 'read', B)]],
    ['from index 1, interleaved', [part(1, 'x', 'read', '{"path"'), part(2, 'y', 'read', B), part(1, _, _, ':"a"}')]],
    ['with arguments as objects', [part(0, 'x', 'read', { path: 'a' }), part(1, 'y', 'read', { path: 'b' })]],
    [
      'with the name in every part',
      [
        part(0, 'x', 'read', '{"path"'),
        part(0, 'x', 'read', ':"a"}'),
        part(0, 'x', 'read', ''),
        part(1, 'y', 'read', B),
      ],
    ],
    [
      'with a new id in every part',
      [part(0, 'x', 'read', '{"path"'), part(0, 'y', '', ':"a"}'), part(1, 'z', 'read', B)],
    ],
    ['when sent again at the end', [part(0, 'x', 'read', A), part(1, 'y', 'read', B), part(0, 'x', 'read', A)]],
    ['when opened with {}', [part(0, 'x', 'read', '{}'), part(0, _, _, A), part(1, 'y', 'read', B)]],
  ])('%s', async (_name, parts) => {
    const stream = parts.map((one) => sse({ choices: [{ delta: { tool_calls: [one] } }] })).join('');
    const end = sse({ choices: [{ delta: {}, finish_reason: 'stop' }] });
    const wire = await wireTo(await mockServer('openai_compat', [(response) => response.end(stream + end)]));
    expect((await wire.ask()).calls.map((call) => call.name + call.arguments)).toEqual([`read${A}`, `read${B}`]);
  });

  it('when the server also leaves them in the text', async () => {
    const wire = await wireTo(
      await mockServer('foundry_local', [{ ...say(LEAKS.Hermes), ...write(ARGS.path, ARGS.content) }]),
    );
    expect(await wire.ask()).toMatchObject({ text: '', calls: [{ arguments: JSON_ARGS }] });
  });
});
