import { execFileSync } from 'node:child_process';
import { symlinkSync, truncateSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { latin1, numbered, project, refusal, utf16be, utf16le } from './project.ts';

test.each([
  ['plain text', 'a\n\tb', 'a\n\tb'],
  ['a BOM and CRLF', '\uFEFFa\r\nb\r\n', 'a\nb\n'],
  ['UTF-16LE', utf16le('é\r\n'), 'é\n'],
  ['UTF-16BE', utf16be('é\n'), 'é\n'],
  ['Latin-1', latin1('caf\xE9\n'), 'caf\uFFFD\n'],
  ['an empty file', '', '[f is empty.]'],
  ['a binary', Buffer.alloc(2048), '[f is a binary file of 2 KB, and cannot be shown.]'],
])('reads %s', async (_, content, expected) => {
  expect(await project({ f: content }).read({ path: 'f' })).toBe(expected);
});

test('offset and limit count lines, and the result says how to go on', async () => {
  const { read } = project({ f: numbered(9) });
  expect(await read({ path: 'f', offset: 3, limit: 2 })).toBe(
    'line 3\nline 4\n[Lines 3-4 of 9. For more, read with offset=5.]',
  );
  expect(await read({ path: 'f', offset: 9, limit: 5 })).toBe('line 9\n');
  expect(await read({ path: 'f', offset: 0, limit: 0 })).toBe(numbered(9));
  expect(await read({ path: 'f', offset: 10 })).toContain('the last line is 9');
});

test('following the offsets gives the whole file, within the output limit each time', async () => {
  const { read } = project({ f: numbered(500) });
  let whole = '';
  for (let offset = 1; offset; ) {
    const output = await read({ path: 'f', offset }, { outputLimit: 400 });
    expect(output.length).toBeLessThanOrEqual(400);
    whole += output.replace(/\[Lines.*$/, '');
    offset = Number(/offset=(\d+)/.exec(output)?.[1]);
  }
  expect(whole).toBe(numbered(500));
});

test('one read is at most 256 KB, counted in bytes', async () => {
  const size = Buffer.byteLength(await project({ f: '数据数据\n'.repeat(50_000) }).read({ path: 'f' }));
  expect(size).toBeLessThanOrEqual(256 * 1024);
  expect(size).toBeGreaterThan(255 * 1024);
});

test('a 5 MB line is cut short, and the lines after it are shown', async () => {
  const output = await project({ f: `${'x'.repeat(5_000_000)}\nafter\n` }).read({ path: 'f' });
  expect(output).toMatch(/^x{500}\[… line cut.*\]\nafter\n$/);
});

test('no tool opens a 2 GB file or a FIFO', async () => {
  const app = project({ huge: '' });
  truncateSync(app.path('huge'), 2 * 1024 ** 3);
  execFileSync('mkfifo', [app.path('pipe')]);
  for (const tool of [app.read, app.write, app.edit, app.search]) {
    const args = { content: 'x', old: 'a', new: 'b', pattern: 'a' };
    expect(await refusal(tool({ ...args, path: 'huge' }))).toContain('2 GB, over the 10 MB limit');
    expect(await refusal(tool({ ...args, path: 'pipe' }))).toContain('pipe, socket or device');
  }
  expect(await app.search({ pattern: 'a' })).toContain('No matches');
});

test('a missing file suggests the nearest names', async () => {
  const { read } = project({ 'src/cart.ts': '', 'lib/deep/totals.py': '', 'README.md': '', 'totals.key': '' });
  expect(await refusal(read({ path: 'src/carts.ts' }))).toBe('src/carts.ts does not exist. Nearest: src/cart.ts');
  expect(await refusal(read({ path: 'no/where/totals.py' }))).toMatch(/Nearest: lib\/deep\/totals.py$/);
  expect(await refusal(read({ path: 'readme.md/x/zzz' }))).toContain('Read its folder');
});

describe('a folder', () => {
  test('lists links, .git, dependencies and secret folders without entering them', async () => {
    const app = project({ '.git/HEAD': '', '.ssh/k': '', 'node_modules/a/i.js': '', 'src/a.ts': '', z: '' });
    symlinkSync('..', app.path('src/loop'));
    expect((await app.read({ path: '.' })).split('\n')).toEqual([
      '.git/ (not listed)',
      '.ssh/ (not listed)',
      'node_modules/ (not listed)',
      'src/',
      'src/a.ts',
      'src/loop (link)',
      'z',
      '',
    ]);
    expect(await app.read({ path: 'node_modules' })).toBe('node_modules/a/\nnode_modules/a/i.js\n');
  });

  test('stops at depth 20', async () => {
    const output = await project({ [`${'d/'.repeat(25)}f`]: '' }).read({ path: '.' });
    expect(output.trimEnd().split('\n').at(-1)).toBe(`${'d/'.repeat(20)} (not listed)`);
  });

  test('that is large does not crowd out its siblings, and is paged', async () => {
    const app = project({ 'src/a.ts': '' });
    for (let index = 0; index < 300; index++) app.put(`data/${index}`, '');
    expect(await app.read({ path: '' })).toBe('data/ (not listed)\nsrc/\nsrc/a.ts\n');
    expect(await app.read({ path: 'data' })).toContain('[Lines 1-200 of 300. For more, read with offset=201.]');
  });
});
