import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';

const ROOT = join(import.meta.dirname, '../..');
const ROWS = [
  ['clients'],
  ['app'],
  ['fix'],
  ['agent'],
  ['gate'],
  ['tools', 'actions'],
  ['models', 'sandbox', 'workspace', 'links'],
  ['audit', 'secrets', 'config', 'protocol'],
  ['base'],
];
const FOLDERS = ROWS.flat();
const rowOf = (folder) => ROWS.findIndex((row) => row.includes(folder));

/** The names of the files that the project's own lint settings reject. */
async function rejected(files) {
  const world = await createWorld({ files: { ...files, '.gitignore': '' }, git: true });
  for (const name of ['biome.json', 'scripts/no-import-types.grit']) cpSync(join(ROOT, name), world.path(name));
  const args = ['lint', '--reporter=github', '--max-diagnostics=none', 'src'];
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/biome'), args, { cwd: world.project, encoding: 'utf8' });
  return [...stdout.matchAll(/^::error .*?file=(?:[^,]*\/)?(src\/[^,]*)/gm)].map(([, file]) => file).sort();
}

test('every folder under src has a row', () => {
  const folders = readdirSync(join(ROOT, 'src'), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(FOLDERS).toEqual(expect.arrayContaining(folders.map(({ name }) => name)));
});

test('the linter rejects every upward and sideways import, and no downward one', async () => {
  const files = {};
  const wrong = [];
  for (const from of FOLDERS) {
    for (const to of FOLDERS.filter((folder) => folder !== from)) {
      const forms = {
        [`src/${from}/${to}.ts`]: `export * from '../${to}/x.ts';`,
        [`src/${from}/a/b/${to}.ts`]: `import type { X } from '../../../${to}/c/x.ts';\nexport type Y = X;`,
        [`src/${from}/a/${to}.ts`]: `export const load = () => import('../../${to}/x.ts');`,
      };
      Object.assign(files, forms);
      if (rowOf(to) <= rowOf(from)) wrong.push(...Object.keys(forms));
    }
  }
  expect(await rejected(files)).toEqual(wrong.sort());
});

test('the linter rejects the ways round the rule', async () => {
  const files = {
    'src/base/through-src.ts': "export * from '../../src/app/x.ts';",
    'src/base/type.ts': "export type X = import('../app/x.ts').X;",
  };
  expect(await rejected(files)).toEqual(Object.keys(files));
});
