import * as fs from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { latin1, project, refusal, utf16be, utf16le } from './project.ts';

vi.mock('node:fs', async (original) => {
  const real = await original();
  return { ...real, writeFileSync: vi.fn(real.writeFileSync) };
});

function fillDiskDuringNextWrite() {
  vi.mocked(fs.writeFileSync).mockImplementationOnce((fd) => {
    fs.writeSync(fd, 'half');
    throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
  });
}

test('a new file and its folders are created by run, not by plan', async () => {
  const app = project();
  const plan = await app.plan('write', { path: 'a/b/数据 é.py', content: 'x\r\ny' });
  expect(plan.effects).toEqual([{ kind: 'write', path: app.path('a/b/数据 é.py') }]);
  expect(plan.preview()).toContain('+y');
  expect(fs.readdirSync(app.root)).toEqual([]);
  expect((await app.run(plan)).output).toBe('Created a/b/数据 é.py (2 lines).');
  expect(app.text('a/b/数据 é.py')).toBe('x\r\ny');
});

test.each([
  ['CRLF', 'a\r\nb\r\n', 'c\nd\ne\n', 'c\r\nd\r\ne\r\n'],
  ['CRLF, given CRLF', 'a\r\n', 'c\r\nd\r\n', 'c\r\nd\r\n'],
  ['LF, unless CRLF is given', 'a\n', 'a\r\n', 'a\r\n'],
  ['mixed endings', 'a\r\nb\nc\r\n', 'a\nb\nd\n', 'a\r\nb\nd\r\n'],
  ['a BOM', '\uFEFFa\n', 'b\n', '\uFEFFb\n'],
  ['one BOM, given another', '\uFEFFa\n', '\uFEFFb\n', '\uFEFFb\n'],
  ['UTF-16LE', utf16le('a\r\n'), 'é\n', utf16le('é\r\n')],
  ['UTF-16BE', utf16be('a\n'), 'é\n', utf16be('é\n')],
  ['Latin-1 in repeated lines', latin1('a\n\xE9\nb\n'), 'x\n\uFFFD\ny\nz\n', latin1('x\n\xE9\ny\nz\n')],
])('overwriting keeps %s', async (_, before, content, expected) => {
  const app = project({ f: before });
  await app.write({ path: 'f', content });
  expect(app.bytes('f')).toEqual(Buffer.from(expected));
});

describe.each([
  ['write', { path: 'f', content: 'new\n' }],
  ['edit', { path: 'f', old: 'old', new: 'new' }],
])('%s', (tool, args) => {
  test('keeps a symlink, and the mode of its target', async () => {
    const app = project({ real: 'old\n' });
    fs.chmodSync(app.path('real'), 0o775);
    fs.symlinkSync('real', app.path('f'));
    await app[tool](args);
    expect(fs.readlinkSync(app.path('f'))).toBe('real');
    expect(app.text('real')).toBe('new\n');
    expect(fs.statSync(app.path('real')).mode & 0o7777).toBe(0o775);
  });

  test.runIf(process.getuid() === 0)('keeps the owner', async () => {
    const app = project({ f: 'old\n' });
    fs.chownSync(app.path('f'), 1234, 4321);
    await app[tool](args);
    expect(fs.statSync(app.path('f'))).toMatchObject({ uid: 1234, gid: 4321 });
  });

  test('does not write through a hard link to a file outside', async () => {
    const app = project({ '../store': 'old\n' });
    fs.linkSync(app.path('../store'), app.path('f'));
    await app[tool](args);
    expect([app.text('f'), app.text('../store')]).toEqual(['new\n', 'old\n']);
  });

  test('refuses a read-only file, also one made so while the call waited', async () => {
    const app = project({ f: 'old\n' });
    const plan = await app.plan(tool, args);
    fs.chmodSync(app.path('f'), 0o444);
    expect(await refusal(app.run(plan))).toContain('read-only');
    expect(await refusal(app.plan(tool, args))).toContain('read-only');
    expect(app.text('f')).toBe('old\n');
  });

  test('refuses a file that changed while the call waited', async () => {
    const app = project({ f: 'old\n' });
    const plan = await app.plan(tool, args);
    app.put('f', 'old!');
    expect(await refusal(app.run(plan))).toContain('changed while');
    expect(app.text('f')).toBe('old!');
  });

  test('refuses a path whose folder became a link while the call waited', async () => {
    const app = project({ 'd/f': 'old\n', '../other/f': 'old\n' });
    const plan = await app.plan(tool, { ...args, path: 'd/f' });
    fs.rmSync(app.path('d'), { recursive: true });
    fs.symlinkSync('../other', app.path('d'));
    expect(await refusal(app.run(plan))).toContain('outside');
    expect(app.text('../other/f')).toBe('old\n');
  });

  test('loses nothing on a full disk', async () => {
    const app = project({ f: 'old\n' });
    fillDiskDuringNextWrite();
    await expect(app[tool](args)).rejects.toThrow('The disk is full');
    expect(app.text('f')).toBe('old\n');
    expect(fs.readdirSync(app.root)).toEqual(['f']);
  });
});

test('a full disk leaves no new folders behind', async () => {
  const app = project();
  fillDiskDuringNextWrite();
  await expect(app.write({ path: 'a/b/c', content: 'x' })).rejects.toThrow('The disk is full');
  expect(fs.readdirSync(app.root)).toEqual([]);
});

test('a file that appeared while the call waited is not overwritten', async () => {
  const app = project();
  const plan = await app.plan('write', { path: 'f', content: 'agent' });
  app.put('f', 'user');
  expect(await refusal(app.run(plan))).toContain('changed while');
});

test('a file that changed since the read is refused until it is read again, even after an edit', async () => {
  const app = project({ f: 'a\n' });
  await app.read({ path: 'f' });
  app.put('f', 'a\nuser\n');
  expect(await refusal(app.write({ path: 'f', content: 'b\n' }))).toContain('changed since you read');
  await app.edit({ path: 'f', old: 'a', new: 'c' });
  expect(await refusal(app.write({ path: 'f', content: 'b\n' }))).toContain('changed since you read');
  await app.read({ path: 'f' });
  await app.edit({ path: 'f', old: 'c', new: 'd' });
  await app.write({ path: 'f', content: 'b\n' });
  await app.write({ path: 'f', content: 'e\n' });
  expect(app.text('f')).toBe('e\n');
});

test('the size limit binds the result in bytes', async () => {
  const app = project({ f: 'aaaa' }, { maxFileSize: 10 });
  expect(await refusal(app.write({ path: 'g', content: 'éééééé' }))).toContain('max_file_size');
  expect(await refusal(app.edit({ path: 'f', old: 'a', new: 'bbb', all: true }))).toContain('max_file_size');
});

test.each([
  ['d', 'is a folder'],
  ['new/', 'names a folder'],
  ['d/f/x', 'could not be written'],
])('writing to %s is refused', async (path, reason) => {
  expect(await refusal(project({ 'd/f': '' }).write({ path, content: 'x' }))).toContain(reason);
});
