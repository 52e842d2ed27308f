import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { namesIn, SECRET } from '../mcp/toy.ts';
import { bash, call, edit, write } from '../support/scripted-model.ts';
import { createWorld, writeFiles } from '../support/world.ts';

const TSC = join(import.meta.dirname, '../../node_modules/typescript/bin/tsc');
const FILES = {
  'tsconfig.json': '{"compilerOptions": {"strict": true}}',
  'src/math.ts': 'export function double(n: number): number {\n  return n * 2;\n}\n',
  'src/main.ts':
    "// Uses double.\nimport { double } from './math';\nconst old: string = 1;\nexport const four = double(2);\n",
};
const servicesIn = async (world) => (await world.audit()).filter(({ name }) => name === 'service');

/** A world with a folder of programs on PATH, and in it the real TypeScript server unless `program` stands in. */
async function worldWith({ program, config = {}, files = FILES, ...options } = {}) {
  const world = await createWorld({ files, config: { language_servers: { wait: 50 }, ...config }, ...options });
  const bin = join(world.userHome, 'tools/bin');
  mkdirSync(bin, { recursive: true });
  if (program) writeFiles(bin, { 'typescript-language-server': `#!/bin/bash\n${program}\n` });
  else symlinkSync(TSC, join(bin, 'tsc'));
  if (program) world.sh('chmod +x *', bin);
  world.env.PATH += `:${bin}`;
  return world;
}

it('adds only the new errors to the result of an edit, and sees what a command has changed', async () => {
  const world = await worldWith();
  const { outputs } = await world.exec([
    edit('src/main.ts', 'double(2)', "double('2')"),
    edit('src/main.ts', '// Uses double.', '// Uses\n// double.'),
    bash('echo "export const triple = 3;" >> src/math.ts'),
    write('src/new.ts', "import { triple } from './math';\nexport const text: string = triple;\n"),
  ]);
  expect(outputs[0]).toMatch(/New errors in this file, from tsc:\nline 4: Argument of type 'string'[^\n]*$/);
  expect(outputs[1]).not.toContain('errors');
  expect(outputs[3]).toMatch(/from tsc:\nline 2: Type 'number' is not assignable[^\n]*$/);
  expect(await servicesIn(world)).toHaveLength(1);
});

it('finds definitions, references and symbols, and is held to the bounds of read', async () => {
  const world = await worldWith({ untracked: { '.env.ts': `export const KEY = '${SECRET}';` } });
  const { outputs } = await world.exec([
    call('lsp', { find: 'definition', path: 'src/main.ts', name: 'double' }),
    call('lsp', { find: 'references', path: 'src/math.ts', name: 'double', line: 1 }),
    call('lsp', { find: 'symbols', path: 'src/math.ts' }),
    call('lsp', { find: 'symbols', name: 'four' }),
    call('lsp', { find: 'symbols', path: '.env.ts' }),
    call('lsp', { find: 'definition', path: 'src/math.ts', name: 'double', line: 2 }),
  ]);
  expect(outputs).toEqual([
    'src/math.ts:1: export function double(n: number): number {',
    expect.stringContaining('src/main.ts:4: export const four = double(2);'),
    'src/math.ts:1: function double',
    expect.stringMatching(/^src\/main.ts:4: \w+ four$/),
    expect.stringContaining('is a secret'),
    'double is not on line 2 of src/math.ts, but on 1.',
  ]);
});

it('offers the tool only where it is usable, and starts nothing before it is needed', async () => {
  const offers = async (world, args) =>
    namesIn((await world.exec([write('a.md', 'text')], { args })).requests[0]).includes('lsp');
  const world = await worldWith();
  expect(await offers(world)).toBe(true);
  expect(await offers(world, ['--profile', 'strict'])).toBe(false);
  world.configure({ language_servers: { enabled: false } });
  expect(await offers(world)).toBe(false);
  expect(await servicesIn(world)).toEqual([]);
  expect(await offers(await worldWith({ files: { 'go.mod': 'module m' } }))).toBe(false);

  const own = await createWorld({ files: { ...FILES, 'bin/typescript-language-server': '#!/bin/sh\n' } });
  own.sh('chmod +x bin/*');
  own.env.PATH += `:${own.path('bin')}`;
  expect(await offers(own)).toBe(false);
});

it('lets edits go on when the server never answers', async () => {
  const world = await worldWith({ program: 'exec sleep 1000', config: { language_servers: { wait: 0.1 } } });
  const { outputs, result } = await world.exec([edit('src/math.ts', '* 2', '+ n')]);
  expect(outputs[0]).toContain('Not checked for errors');
  expect(result).toMatchObject({ outcome: 'done', changed: ['src/math.ts'] });
});

it("shows a server neither committed secrets nor git's history, and reports once that it failed", async () => {
  const program = '{ cat .env; git show HEAD:.env; touch new; } 2>&1 | rev >&2';
  const world = await worldWith({ program, files: { ...FILES, '.env': `KEY=${SECRET}\n` }, git: true });
  const { events, finished } = await world.exec([edit('src/math.ts', '* 2', '+ n'), edit('src/math.ts', '+ n', '* 2')]);
  const notices = events.filter(({ type }) => type === 'notice').map(({ text }) => [...text].reverse().join(''));
  expect(notices).toEqual([expect.stringMatching(/Read-only.*not a git repository.*is hidden/s)]);
  expect(finished.map(({ status }) => status)).toEqual(['ok', 'ok']);
});
