import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { latin1, numbered, project, refusal, utf16be, utf16le } from './project.ts';

async function edited(content, old, next, all = false) {
  const app = project({ f: content });
  await app.edit({ path: 'f', old, new: next, all });
  return typeof content === 'string' ? app.text('f') : app.bytes('f');
}

describe('bytes outside the change survive', () => {
  const mixed = 'x=1\r\ny=2\nz=3\r\n';
  test.each([
    ['mixed endings, one line', mixed, 'z=3', 'z=4', 'x=1\r\ny=2\nz=4\r\n'],
    ['mixed endings, two lines', mixed, 'x=1\ny=2', 'x=5\ny=6', 'x=5\r\ny=6\nz=3\r\n'],
    ['mixed endings, all lines', mixed, 'x=1\ny=2\nz=3\n', 'a\nb\nc\n', 'a\r\nb\nc\r\n'],
    ['a line added after LF', mixed, 'y=2', 'y=2\nw', 'x=1\r\ny=2\nw\nz=3\r\n'],
    ['a line added after CRLF', mixed, 'z=3\n', 'z=3\nw\n', `${mixed}w\r\n`],
    ['a line added to an unended CRLF file', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['CRLF in the arguments', 'a\nb\n', 'a\r\nb', 'a\r\nc', 'a\nc\n'],
    ['a UTF-8 BOM', '\uFEFFa\nb\n', 'a', 'c', '\uFEFFc\nb\n'],
    ['a second BOM in new', '\uFEFFa\n', 'a', '\uFEFFc', '\uFEFFc\n'],
    ['UTF-16LE', utf16le('é=1\r\n😀=2\r\n'), '😀=2', '😀=3\nn', utf16le('é=1\r\n😀=3\r\nn\r\n')],
    ['UTF-16BE', utf16be('é=1\n'), '1', '数', utf16be('é=数\n')],
    ['Latin-1 after the change', latin1('n=1\n# caf\xE9\n'), 'n=1', 'n=2', latin1('n=2\n# caf\xE9\n')],
    ['Latin-1 inside old', latin1('a\n\xE9 b\nc\n'), 'a\n\uFFFD b\nc', 'x\n\uFFFD y\nc', latin1('x\n\xE9 y\nc\n')],
    ['replacement patterns', 'a b\n', 'a', "$& $1 $$ $'", "$& $1 $$ $' b\n"],
    ['no final newline', 'a\nb', 'b', 'c', 'a\nc'],
    ['two final newlines', 'a\n\n', 'a', 'c', 'c\n\n'],
    ['emoji that share a surrogate', latin1('\xF0\x9F\x98\x80 \xE9'), '😀', '😁', latin1('\xF0\x9F\x98\x81 \xE9')],
  ])('%s', async (_, content, old, next, expected) => {
    expect(await edited(content, old, next)).toEqual(expected);
  });

  test('a byte that could not be decoded is not written back as U+FFFD', async () => {
    const app = project({ f: latin1('a caf\xE9 b\n') });
    expect(await refusal(app.edit({ path: 'f', old: 'a caf\uFFFD b', new: 'x caf\uFFFD y' }))).toContain('not UTF-8');
  });

  test('whatever bytes surround the change', async () => {
    const app = project();
    const byte = fc.constantFrom(
      10,
      13,
      32,
      97,
      0x80,
      0x9f,
      0xa0,
      0xbd,
      0xbf,
      0xc3,
      0xe0,
      0xed,
      0xef,
      0xf0,
      0xf4,
      0xff,
    );
    const junk = fc.array(byte, { maxLength: 20 }).map((bytes) => Buffer.from([46, ...bytes]));
    const join = (parts, word) => Buffer.concat(parts.flatMap((part) => [part, Buffer.from(word)]));
    await fc.assert(
      fc.asyncProperty(fc.array(junk, { minLength: 1, maxLength: 4 }), async (parts) => {
        app.put('f', join(parts, 'OLD'));
        await app.edit({ path: 'f', old: 'OLD', new: 'né😀', all: true });
        expect(app.bytes('f')).toEqual(join(parts, 'né😀'));
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('in every encoding and line ending, an edit equals replacing the text', async () => {
    const app = project();
    const text = fc.string({ unit: fc.constantFrom('a', ' ', '\t', '\n', 'é', '😀', '😁', '$&'), maxLength: 12 });
    const encoding = fc.constantFrom(
      (plain) => Buffer.from(plain),
      (plain) => Buffer.from(`\uFEFF${plain}`),
      utf16le,
      utf16be,
    );
    const ending = fc.constantFrom('\n', '\r\n', 'mixed');
    await fc.assert(
      fc.asyncProperty(text, text, text, text, encoding, ending, async (head, old, next, tail, encode, eol) => {
        let line = 0;
        const stored = (plain) =>
          encode(plain.replace(/\n/g, () => (eol !== 'mixed' ? eol : line++ % 2 ? '\n' : '\r\n')));
        app.put('f', stored(`\n${head}<${old}>${tail}`));
        await app.edit({ path: 'f', old: `<${old}>`, new: next });
        expect(await app.read({ path: 'f' })).toBe(`\n${head}${next}${tail}`);
        if (eol !== 'mixed') expect(app.bytes('f')).toEqual(stored(`\n${head}${next}${tail}`));
      }),
      { seed: 2, numRuns: 300 },
    );
  });
});

describe('a match apart from indentation takes the indentation of the file', () => {
  test.each([
    [
      'a Makefile',
      'all:\n\tcc a\n\tcc b\n',
      '    cc a\n    cc b',
      '    cc x\n    cc b\n    strip',
      'all:\n\tcc x\n\tcc b\n\tstrip\n',
    ],
    [
      'from the target on',
      'all:\n\tcc a\n',
      'all:\n  cc a\n',
      'all: b\n  cc a\nb:\n  cc b\n',
      'all: b\n\tcc a\nb:\n\tcc b\n',
    ],
    ['part of a line', 'all:\n\tcc a -o b\n', '    cc a', '    gcc a', 'all:\n\tgcc a -o b\n'],
    [
      'a deeper level in tabs',
      'f {\n\tgo()\n}\n',
      '    go()',
      '    if x {\n        go()\n    }',
      'f {\n\tif x {\n\t\tgo()\n\t}\n}\n',
    ],
    [
      'tabs given for spaces',
      'def f():\n    go()\n',
      '\tgo()',
      '\tif x:\n\t\tgo()',
      'def f():\n    if x:\n        go()\n',
    ],
    [
      'two spaces given for four',
      'a:\n    b:\n        c\n',
      '  b:\n    c',
      '  b:\n    c:\n      d',
      'a:\n    b:\n        c:\n            d\n',
    ],
    [
      'a block given flush left',
      'c:\n    a:\n        b\n',
      'a:\n    b',
      'a:\n    x\ny',
      'c:\n    a:\n        x\n    y\n',
    ],
    ['lines given flush left', 'c:\n    a\n    b\n', 'a\nb', 'a\nif x:\n    b', 'c:\n    a\n    if x:\n        b\n'],
    ['a shallower level', '\tif:\n\t\ta\n', '        a', '        a\n    b', '\tif:\n\t\ta\n\tb\n'],
    ['aligned comment lines', '\ta\n', '    a', '    /*\n     */\n    a', '\t/*\n\t */\n\ta\n'],
    ['unseen trailing spaces', 'a  \nb \nc\n', 'a\nb\nc', 'a\nb\nd', 'a  \nb \nd\n'],
    ['CRLF as well', 'a:\r\n\tb\r\n\tc\r\n', '  b\n  c\n', '  c\n', 'a:\r\n\tc\r\n'],
  ])('%s', async (_, content, old, next, expected) => {
    expect(await edited(content, old, next)).toBe(expected);
  });

  test('for any block, spaces for tabs give the same file as tabs', async () => {
    const app = project();
    const depths = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 5 });
    await fc.assert(
      fc.asyncProperty(depths, depths, fc.constantFrom('  ', '    '), async (before, after, unit) => {
        const block = (levels, word, indent) =>
          [1, ...levels].map((level, at) => `${indent.repeat(level)}${word}${at}\n`).join('');
        app.put('f', `{\n${block(before, 'old', '\t')}}\n`);
        await app.edit({ path: 'f', old: block(before, 'old', unit), new: block(after, 'new', unit) });
        expect(app.text('f')).toBe(`{\n${block(after, 'new', '\t')}}\n`);
      }),
      { seed: 3 },
    );
  });

  test('an exact match wins over loose ones', async () => {
    expect(await edited('\ta\n  a\n', '  a', '  b')).toBe('\ta\n  b\n');
  });
});

describe('a refusal helps the model to try again', () => {
  test.each([
    ['ambiguous', 'a = 1\nb\nc(a = 1)\n', 'a = 1', /2 times.*\n1:a = 1\n3:c\(a = 1\)$/],
    ['ambiguous apart from indentation', 'a:\n\tcc\nb:\n\tcc\n', '  cc', /2 times.*\n2:\tcc\n4:\tcc$/],
    ['overlapping itself', 'aaa', 'aa', /2 times/],
    [
      'misspelled',
      `${numbered(50)}const total = sum(items);\n`,
      'const totl = sum(item);',
      /line 50:\nline 50\nconst total = sum\(items\);$/,
    ],
    [
      'wrong far into a long block',
      numbered(90),
      numbered(60).replace('line 40', 'lime 40'),
      /line 38:\nline 38\nline 39\nline 40\n/,
    ],
    ['unlike anything', numbered(5), 'zzzzqqqq', /not in f\. Read the file/],
    ['already applied', 'the replacement\n', 'zzzz', /`new` already is/],
    ['empty', 'a', '', /use write/],
    ['the same as new', 'the replacement', 'the replacement', /are the same/],
    ['in a binary file', Buffer.from([97, 0, 1]), 'a', /binary/],
  ])('old is %s', async (_, content, old, message) => {
    const app = project({ f: content });
    expect(await refusal(app.edit({ path: 'f', old, new: 'the replacement' }))).toMatch(message);
    expect(app.bytes('f')).toEqual(Buffer.from(content));
  });

  test('the lines that it quotes are declared as a read', async () => {
    const app = project({ f: 'a\n' });
    expect((await app.plan('edit', { path: 'f', old: 'b', new: 'c' })).effects).toEqual([
      { kind: 'read', path: app.path('f') },
    ]);
  });
});

test('all replaces every place once', async () => {
  expect(await edited('aaaa a\r\naa', 'aa', 'aaa', true)).toBe('aaaaaa a\r\naaa');
});

test('the result shows the changed lines, and the user gets a diff', async () => {
  const app = project({ f: numbered(30) });
  const result = await app.run(
    await app.plan('edit', { path: 'f', old: 'line 19\nline 20\n', new: 'line 19\nline X\n' }),
  );
  expect(result.output).toBe('Edited f. Line 20 now:\nline X');
  expect(result.diff).toContain('-line 20\n+line X\n');
});

test('an edit inside a 5 MB line gives a short result around the change', async () => {
  const app = project({ f: `${'x'.repeat(2_500_000)}old${'x'.repeat(2_500_000)}` });
  const { output, diff } = await app.run(await app.plan('edit', { path: 'f', old: 'old', new: 'NEW' }));
  expect(output).toContain('xNEWx');
  expect(output.length + diff.length).toBeLessThan(400);
});

test('a defused chat-template token is matched and written without its U+200B', async () => {
  expect(await edited('"<|im_end|>"', '<\u200B|im_end|>', '<\u200B|eot|>')).toBe('"<|eot|>"');
  expect(await edited('<\u200B|a|>', '<\u200B|a|>', '<\u200B|b|>')).toBe('<\u200B|b|>');
  const others = '<\u200B/tool_response><\u200B｜end｜>';
  expect(await edited('<start_of_turn>', '<\u200Bstart_of_turn>', others)).toBe('</tool_response><｜end｜>');
});

test('all refuses a result too large to build, before building it', async () => {
  const app = project({ f: 'a'.repeat(90_000) });
  expect(await refusal(app.edit({ path: 'f', old: 'a', new: 'b'.repeat(1e6), all: true }))).toContain('max_file_size');
});

test('all also replaces every match apart from indentation', async () => {
  expect(await edited('\ta\n\ta\n\t\ta\n\tba\n', '  a\n', '  c\n', true)).toBe('\tc\n\tc\n\t\tc\n\tba\n');
});
