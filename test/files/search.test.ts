import { symlinkSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { numbered, project, refusal, utf16le } from './project.ts';

test('gives path, line number and line, in order, hidden files included but not .git or binaries', async () => {
  const { search } = project({
    'b.ts': 'x\nhit 2',
    'a/c.ts': 'hit 1\n',
    '.github/ci': '\n\nhit\n',
    '.git/x': 'hit',
    bin: 'hit\0',
  });
  expect(await search({ pattern: 'h.t' })).toBe('.github/ci:3:hit\na/c.ts:1:hit 1\nb.ts:2:hit 2');
  expect(await search({ pattern: 'hit', path: 'b.ts' })).toBe('b.ts:2:hit 2');
});

test('sees the text that read shows, whatever the BOM, encoding or line ending', async () => {
  const { search } = project({ a: '\uFEFFé=1\r\n', b: utf16le('x\r\né=1\r\n') });
  expect(await search({ pattern: '^é=1$' })).toBe('a:1:é=1\nb:2:é=1');
});

test.each([
  [{}, 'a.md src/b.ts src/c/d.ts'],
  [{ pattern: '', glob: '', path: '' }, 'a.md src/b.ts src/c/d.ts'],
  [{ glob: '*.ts' }, 'src/b.ts src/c/d.ts'],
  [{ glob: '!*.ts' }, 'a.md'],
  [{ glob: 'src/*.{ts,js}' }, 'src/b.ts'],
  [{ glob: './src/c/' }, 'src/c/d.ts'],
  [{ glob: 'c/*', path: 'src' }, 'src/c/d.ts'],
  [{ glob: 'src/c/*', path: 'src' }, 'src/c/d.ts'],
])('without a pattern, %j lists names', async (args, names) => {
  expect(await project({ 'a.md': '', 'src/b.ts': '', 'src/c/d.ts': '' }).search(args)).toBe(
    names.replaceAll(' ', '\n'),
  );
});

test('paths are relative to the folder that the session started in', async () => {
  const { search } = project({ top: 'hit', 'sub/in': 'hit' }, { cwd: 'sub' });
  expect(await search({ pattern: 'hit' })).toBe('in:1:hit');
  expect(await search({ pattern: 'hit', path: '..' })).toBe('in:1:hit\n../top:1:hit');
});

describe.each([
  ['with git', { '.git/HEAD': '' }],
  ['without git', {}],
])('%s', (_, git) => {
  const files = {
    ...git,
    '../.gitignore': '*',
    '.gitignore': '*.log\n/src/gen/\nout/',
    'src/a.log': 'hit',
    'src/gen/g': 'hit',
    'src/a': 'hit',
    'out/o': 'hit',
  };

  test.each([{}, { glob: '**/*' }, { path: 'src' }])(
    'only the .gitignore of the project applies to %j',
    async (args) => {
      expect(await project(files).search({ pattern: 'hit', ...args })).toBe('src/a:1:hit');
    },
  );

  test('an ignored folder is searched when it is named', async () => {
    expect(await project(files).search({ pattern: 'hit', path: 'out' })).toBe('out/o:1:hit');
  });
});

test('symlinks are not followed, and the ripgrep configuration of the user does not change that', async () => {
  const app = project({ '../other/f': 'hit', '../rgrc': '--follow' });
  symlinkSync('../other', app.path('folder'));
  symlinkSync('../other/f', app.path('file'));
  vi.stubEnv('RIPGREP_CONFIG_PATH', app.path('../rgrc'));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await app.search({})).toContain('No files');
  expect(await app.search({ pattern: 'hit' })).toContain('No matches');
});

test('a pattern or a path that starts with a dash is not a flag', async () => {
  const { search } = project({ '-d/f': 'use --files here' });
  expect(await search({ pattern: '--files', path: '-d' })).toBe('-d/f:1:use --files here');
});

test.each(['.', 'f'])('a bad regex gives the reason, in %s', async (path) => {
  expect(await refusal(project({ f: 'a' }).search({ pattern: 'call(', path }))).toContain('unclosed group');
});

test('results are capped, and always the same first ones', async () => {
  const app = project({ many: numbered(500) });
  for (let index = 1000; index < 1900; index++) app.put(`d/${index}`, 'line\n');
  const lines = (await app.search({ pattern: 'line' })).split('\n');
  expect(lines.slice(0, -1)).toEqual(Array.from({ length: 100 }, (_, index) => `d/${1000 + index}:1:line`));
  expect(lines.at(-1)).toContain('There are more');
  expect((await app.search({})).split('\n').slice(199)).toEqual(['d/1199', lines.at(-1)]);
  const short = await app.search({ pattern: 'line', path: 'many' }, { outputLimit: 300 });
  expect(short.length).toBeLessThanOrEqual(300);
  expect(short).toContain('There are more');
});

test('a hit in a 5 MB line is shown with its surroundings only', async () => {
  const output = await project({ f: `${'é'.repeat(1_250_000)}needle${'é'.repeat(1_250_000)}` }).search({
    pattern: 'needle',
  });
  expect(output).toMatch(/^f:1:…é{60}needleé{174}…$/);
});

test('a search can be aborted while it runs', async () => {
  const app = project({ f: 'hit' });
  await app.search({});
  const controller = new AbortController();
  const running = app.run(await app.plan('search', { pattern: 'hit' }), { signal: controller.signal });
  setImmediate(() => controller.abort(new Error('stopped')));
  await expect(running).rejects.toThrow('stopped');
});
