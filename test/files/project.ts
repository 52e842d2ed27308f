import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Redactor } from '../../src/secrets/redactor.ts';
import { editTool } from '../../src/tools/edit.ts';
import { readTool } from '../../src/tools/read.ts';
import { searchTool } from '../../src/tools/search.ts';
import { writeTool } from '../../src/tools/write.ts';
import { FileAccess } from '../../src/workspace/file-access.ts';

export const TOKEN = ['ghp', 'a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8'].join('_');
export const KEY_LINES = Array.from({ length: 12 }, (_, line) => `Qk9EWQ${line}`.padEnd(64, 'z'));
export const PRIVATE_KEY = [`-----BEGIN ${'PRIVATE'} KEY-----`, ...KEY_LINES, `-----END ${'PRIVATE'} KEY-----`].join(
  '\n',
);

export const latin1 = (text) => Buffer.from(text, 'latin1');
export const utf16le = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
export const utf16be = (text) => utf16le(text).swap16();
export const numbered = (count) => Array.from({ length: count }, (_, line) => `line ${line + 1}\n`).join('');

/** A project in `outside/app`, with the file tools called the way that the gate calls them. */
export function project(files = {}, { maxFileSize = 10 * 1024 * 1024, cwd = '.', isHidden = () => false } = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), 'bugbuster-files-')));
  onTestFinished(() => rmSync(outside, { recursive: true, force: true }));
  const root = join(outside, 'app');
  const path = (name) => join(root, name);
  const put = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  };
  mkdirSync(root);
  for (const [name, content] of Object.entries(files)) put(name, content);

  const access = new FileAccess({ root, cwd: path(cwd), readable: [root], writable: [root] }, isHidden);
  const context = { access, redactor: new Redactor(), maxFileSize, seen: new Map() };
  const tools = {
    read: readTool(context),
    write: writeTool(context),
    edit: editTool(context),
    search: searchTool(context),
  };
  const plan = async (name, args) => tools[name].plan(tools[name].schema.parse(args));
  const run = async (planned, permit = {}) =>
    planned.run({
      signal: new AbortController().signal,
      outputLimit: 1e6,
      onOutput() {},
      writable: [],
      hosts: [],
      ...permit,
    });
  const call = (name) => async (args, permit?) => (await run(await plan(name, args), permit)).output;
  return {
    ...context,
    outside,
    root,
    path,
    put,
    plan,
    run,
    bytes: (name) => readFileSync(path(name)),
    text: (name) => readFileSync(path(name), 'utf8'),
    read: call('read'),
    write: call('write'),
    edit: call('edit'),
    search: call('search'),
  };
}

/** The message that a call is refused with. */
export const refusal = (call) =>
  call.then(
    (output) => Promise.reject(new Error(`not refused: ${output}`)),
    (error) => (error.constructor.name === 'Refusal' ? error.message : Promise.reject(error)),
  );
