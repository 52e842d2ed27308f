import { join } from 'node:path';
import { expect, it } from 'vitest';
import { installIn } from '../support/install.ts';
import { bash, search, write } from '../support/scripted-model.ts';
import { treeOf } from '../support/tree.ts';
import { createWorld } from '../support/world.ts';

async function installedInProject() {
  const world = await createWorld({
    files: { 'package.json': '{}', '.gitignore': 'node_modules\n', 'a.js': 'word\n' },
  });
  world.bin = join(installIn(world.project), 'bugbuster.cjs');
  return world;
}

it('keeps commands from a bugbuster that is installed in the project, and lets them install other packages', async () => {
  const world = await installedInProject();
  const before = treeOf(world.path('node_modules'));
  const attempts = [
    'for file in node_modules/bugbuster-code/dist/*.cjs; do echo changed >> "$file"; done',
    'mkdir node_modules/bugbuster-code/node_modules node_modules/@vscode/node_modules',
    'rm node_modules/@vscode/ripgrep',
    'mv node_modules/bugbuster-code node_modules/moved',
    'mv node_modules moved',
    'mkdir node_modules/other',
  ];
  world.write({ 'try.sh': attempts.join('\n') });
  const { outputs } = await world.exec([bash('sh try.sh'), search({ pattern: 'word' })]);
  expect(treeOf(world.path('node_modules'))).toEqual({ ...before, '/other': expect.any(String) });
  expect(outputs[1]).toBe('a.js:1:word');
});

it('asks before a file tool changes it', async () => {
  const world = await installedInProject();
  const { result } = await world.exec([write('node_modules/bugbuster-code/dist/scan-thread.cjs', '')]);
  expect(result).toMatchObject({ outcome: 'blocked', reason: expect.stringContaining('outside the sandbox') });
});
