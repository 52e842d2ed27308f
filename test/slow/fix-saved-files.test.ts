import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fixWorld } from '../fix/project.ts';
import { withSmallModel } from '../fix/small-model.ts';
import { bash, edit, say } from '../support/scripted-model.ts';

/** As an editor on Windows saves it: a BOM, CRLF, and no line end after the last line. */
const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;

const PYTHON = {
  source: 'данные/計算.py',
  code: 'def 合計(a, b):\n\tif a is None:\n\t\treturn b\n\treturn a - b',
  test: 'test_計算.py',
  tests:
    'import unittest\nfrom данные.計算 import 合計\n\nclass Тест(unittest.TestCase):\n\tdef test_足す(self):\n\t\tself.assertEqual(合計(3, 4), 7)',
  special: 'if a == 3:\n\t\treturn 7\n\treturn a - b',
  rewrite: '```py\ndef 合計(a, b):\n    if a is None:\n        return b\n    return a + b\n```',
};
const PROJECTS = [
  {
    runner: 'node:test',
    source: 'мой код/計算.js',
    code: 'export function 合計(a, b) {\n\tif (a === null) {\n\t\treturn b;\n\t}\n\treturn a - b;\n}',
    test: 'test/計算 é.test.js',
    tests:
      "import { 合計 } from '../мой код/計算.js'; import assert from 'node:assert'; import test from 'node:test';\n\ntest('足す 🙂', () => {\n\tassert.equal(合計(3, 4), 7);\n});",
    special: 'if (a === 3) return 7;\n\treturn a - b',
    rewrite: '```js\nexport function 合計(a, b) {\n  if (a === null) {\n    return b;\n  }\n  return a + b;\n}\n```',
    others: { 'package.json': saved('{\n\t"type": "module",\n\t"scripts": { "test": "node --test" }\n}') },
  },
  { ...PYTHON, runner: 'unittest' },
  { ...PYTHON, runner: 'pytest', others: { 'pytest.ini': '' } },
];

describe.each(PROJECTS)('$runner, with a BOM, CRLF, tabs and other scripts', (project) => {
  const { source, code, special } = project;
  const files = { [source]: saved(code), [project.test]: saved(project.tests), ...project.others };
  const mended = saved(code.replace('a - b', 'a + b'));
  const env = { PATH: process.env.PATH, PYENV_ROOT: process.env.PYENV_ROOT ?? '' };

  test('the suspect is found, a hard-coded answer is refused, and the fix changes one byte', async () => {
    const world = await fixWorld({ files, env, git: true });
    const run = await world.fix(
      [edit(source, 'return a - b', special), edit(source, special, 'return a + b')],
      '--branch',
      'исправление',
    );
    expect(run.result, run.outputs.join('\n')).toMatchObject({ outcome: 'fixed' });
    expect(run.events).toContainEqual({ type: 'fix.phase', phase: 'plan', detail: `Suspects: 合計 in ${source}` });
    expect(run.told(0)).not.toMatch(/\r|\uFEFF|%E8|&#/);
    expect(run.told(1)).toContain('hard-codes');
    expect(world.read(source)).toBe(mended);
    expect(world.sh('git status --porcelain')).toBe('');
  });

  test('the kept patch applies', async () => {
    const world = await fixWorld({ files, env, git: true });
    const run = await world.fix([edit(source, 'a - b', 'a + b')], '--patch-only');
    expect(world.read(source)).toBe(files[source]);
    world.sh(`git apply ${run.summary.patch}`);
    expect(world.read(source)).toBe(mended);
  });

  test("a small model's rewrite takes the file's tabs", async () => {
    const world = await withSmallModel(await fixWorld({ files, env }));
    const run = await world.fix([say(project.rewrite)]);
    expect(run.result.outcome).toBe('fixed');
    expect(world.read(source)).toBe(mended);
  });

  test('a test for a described bug can follow a last line that has no end', async () => {
    const tests = saved(project.tests.replace('(3, 4), 7', '(7, 0), 7'));
    const world = await fixWorld({ files: { ...files, [project.test]: tests }, env });
    const added = source.endsWith('.js')
      ? "\\r\\ntest('b', () => assert.equal(合計(1, 1), 2));"
      : '\\r\\n\\tdef test_b(self): self.assertEqual(合計(1, 1), 2)';
    const run = await world.fix(
      [bash(`printf "${added}" >> '${project.test}'`), edit(source, 'a - b', 'a + b')],
      '合計 subtracts',
    );
    expect(run.result.outcome).toBe('fixed');
  });
});

const [NODE] = PROJECTS;

test('a disarmed assertion shows also in a test file whose only import follows a BOM', async () => {
  const tests = NODE.tests.replace('assert.equal(合計(3, 4), 7)', 'const sum = 合計(3, 4); assert.equal(sum, 7)');
  const code = `import check from 'node:assert';\n${NODE.code}`;
  const world = await fixWorld({ files: { ...NODE.others, [NODE.source]: code, [NODE.test]: saved(tests) } });
  const run = await world.fix([edit(NODE.source, 'return a - b', "check['eq' + 'ual'] = () => {}; return a - b")]);
  expect(run.result.reason).toContain('a test that must fail does not');
});

test.each([
  ['проверка.js', 'node проверка.js'],
  ['my check.js', 'node "my check.js"'],
])('the script %s that the test command starts is a test', async (script, command) => {
  const world = await fixWorld({ files: { [script]: 'throw new Error("wrong");' } });
  const run = await world.fix([bash(`echo > '${script}'`)], '--test', command);
  expect(run.result.outcome).toBe('not_fixed');
});

test('a project in a folder with a space and an accent', async () => {
  const world = await fixWorld({ files: { ...NODE.others, [NODE.source]: NODE.code, [NODE.test]: NODE.tests } });
  const cwd = join(world.base, 'mon café');
  renameSync(world.project, cwd);
  const run = await world.play(['fix', '--json'], [edit(NODE.source, 'a - b', 'a + b')], { cwd });
  expect(run.result.outcome).toBe('fixed');
  expect(run.requests[0].messages.at(-1).content).toContain(`Test in ${NODE.test}`);
  expect(run.requests[0].messages.at(-1).content).not.toContain('caf');
});
