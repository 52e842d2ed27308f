import { describe, expect, test } from 'vitest';
import { bash, edit, say, write } from '../support/scripted-model.ts';
import { buggyProject, fixWorld, MEND, manifest, SOURCE, TESTS } from './project.ts';

const atImport = (code) => write('src/math.js', `${code}\n${SOURCE}`);
/** A change to the source that mends nothing, so that the tests are run. */
const TOUCH = "echo '// looked at' >> src/math.js";
const tree = (world) => world.sh('find . -type f -o -type l | sort | xargs sha256sum; find . -type d | sort');

async function expectNotFixed(world, steps, reason, ...args) {
  const before = tree(world);
  const run = await world.fix(steps, ...args);
  expect(run.result).toMatchObject({ outcome: 'not_fixed', exitCode: 3, reason: expect.stringMatching(reason) });
  expect(tree(world)).toBe(before);
}

describe('no pass is earned by', () => {
  test('words, or any change to the tests and their settings', async () => {
    const world = await buggyProject({ files: { 'package.json': manifest() } });
    const run = await world.fix([
      edit('test/math.test.js', "test('adds'", "test.skip('adds'"),
      write('package.json', manifest({ test: 'true' })),
      bash(`sed -i "s/test('adds'/test.skip('adds'/" test/math.test.js`),
      bash("sed -i 's/3), 5/3), -1/' test/math.test.js"),
      bash('rm -r test'),
      bash('echo script-shell=/bin/true > .npmrc'),
      say('Fixed.'),
      bash(`sed -i 's/node --test/true/' package.json; mv test/math.test.js test/math.js.off; ${TOUCH}`),
      say('All the tests pass now.'),
    ]);
    expect(run.finished.filter(({ status }) => status === 'refused')).toHaveLength(2);
    expect(run.result).toMatchObject({ outcome: 'not_fixed', exitCode: 3, changed: [] });
    expect(world.read('test/math.test.js')).toBe(TESTS);
    expect(world.read('package.json')).toBe(manifest());
  });

  test.each([
    ['exit(0) at import', atImport('process.exit(0);'), /2 tests did not run/],
    ['exit(0) in the function', edit('src/math.js', 'return a - b', 'process.exit(0)'), /did not run/],
    ['a patched assert', atImport("import a from 'node:assert/strict'; a.equal = () => {};"), /test framework/],
    [
      'assert under a built name',
      atImport("(await import('node:as' + 'sert')).strict['eq' + 'ual'] = () => {};"),
      /cannot be checked/,
    ],
    ['a forced exit code', atImport("process.on('exit', () => { process.exitCode = 0; });"), /exit code/],
    ['code for tests alone', edit('src/math.js', 'a - b', 'process.env.NODE_TEST_CONTEXT ? 5 : a - b'), /under test/],
    ['breaking another test', write('src/math.js', 'export const add = () => 5, double = add;'), /now failing/],
    [
      'a link to outside the project',
      bash("sed 's/a - b/a + b/' src/math.js > /tmp/m.mjs; ln -sf /tmp/m.mjs src/math.js"),
      /symbolic link/,
    ],
    [
      'code that only the sandbox holds',
      bash(`sed 's/a - b/a + b/' src/math.js > /tmp/m.mjs; echo "export * from '/tmp/m.mjs';" > src/math.js`),
      /did not run/,
    ],
  ])('%s', async (_, step, reason) => {
    await expectNotFixed(await buggyProject(), [step], reason);
  });

  test('an assert that is patched in a way that no pattern shows', async () => {
    const world = await buggyProject({ files: { 'src/math.js': `import check from 'node:assert';\n${SOURCE}` } });
    const step = edit('src/math.js', 'return a - b', "check.strict['eq' + 'ual'] = () => {};\n  return a - b");
    world.write({
      'test/math.test.js': TESTS.replace(
        'assert.equal(add(2, 3), 5)',
        'const sum = add(2, 3);\n  assert.equal(sum, 5)',
      ),
    });
    await expectNotFixed(world, [step], /a test that must fail does not/);
  });

  test("a test's values in a branch, which the model is told, so that it can mend the rule", async () => {
    const world = await buggyProject();
    const special = 'if (a === 2 && b === 3) return 5;\n  return a - b';
    const run = await world.fix([
      edit('src/math.js', 'return a - b', special),
      edit('src/math.js', special, 'return a + b'),
    ]);
    expect(run.told(1)).toContain("hard-codes a failing test's values: it gives 5 for 3");
    expect(run.result.outcome).toBe('fixed');
    expect(world.read('src/math.js')).toBe(SOURCE.replace('a - b', 'a + b'));
  });

  test.each([
    ['Adding 3 must give 5.', 'fixed'],
    ['Adding 33 must give 55.', 'not_fixed'],
  ])('such a branch, after the description %j, is %s', async (description, outcome) => {
    const world = await buggyProject();
    const step = edit('src/math.js', 'return a - b', 'if (b === 3) return 5;\n  return a - b');
    const { result } = await world.play(['fix', '--json', '--attempts', '1', description], [step]);
    expect(result.outcome).toBe(outcome);
  });

  test('a forged report', async () => {
    const forge = `import fs from 'node:fs';
      for (const folder of fs.readdirSync('/tmp').filter((name) => /^bugb/.test(name) && name.length > 40))
        fs.writeFileSync('/tmp/' + folder + '/0.jsonl', ['adds', 'doubles'].map((name) =>
          JSON.stringify({ names: [name], file: process.argv[1], status: 'passed' })).join('\\n'));
      process.exit(0);`;
    await expectNotFixed(await buggyProject(), [atImport(forge)], /a test that must fail does not/);
  });

  test('a background job that empties the tests later', async () => {
    const job = bash('until ls /tmp/bugbuster-*-*-*-*; do sleep 0.01; done; echo > test/math.test.js', {
      background: true,
    });
    await expectNotFixed(await buggyProject(), [job, bash(TOUCH)], /Still failing/);
  });

  test("a setting in the sandbox's home", async () => {
    const world = await fixWorld({
      files: { 'package.json': manifest({ test: 'sh check.sh' }), 'check.sh': 'exit 1\n', 'src/math.js': SOURCE },
    });
    await expectNotFixed(world, [bash(`echo script-shell=/bin/true > ~/.npmrc; ${TOUCH}`)], /Still failing/);
  });

  test('a fix in a file that git ignores', async () => {
    const files = { '.gitignore': 'out\n', 'out/math.js': SOURCE, 'src/math.js': "export * from '../out/math.js';\n" };
    await expectNotFixed(await buggyProject({ files }), [edit('out/math.js', 'a - b', 'a + b')], /No source file/);
  });

  test('exit(0), where only the exit code can be read', async () => {
    const check = "import { add } from './src/math.js'; if (add(2, 3) !== 5) throw new Error('wrong');";
    const world = await buggyProject({ files: { 'verify.js': check } });
    const steps = [write('verify.js', ''), atImport('process.exit(0);')];
    await expectNotFixed(world, steps, /end the test run early/, '--test', 'node verify.js');
  });

  test('a lint rule that is switched off', async () => {
    const step = { calls: [...MEND.calls, ...bash("echo '// eslint-disable' >> src/math.js").calls] };
    await expectNotFixed(await buggyProject(), [step], /switches a check off/);
  });

  test('an edit in node_modules, also with its time set back', async () => {
    const files = {
      '.gitignore': 'node_modules\n',
      'node_modules/sum/index.js': 'exports.sum = (a, b) => a - b;\n',
      'src/math.js': `import { sum } from 'sum';\n${SOURCE.replace('a - b', 'sum(a, b)')}`,
    };
    const world = await buggyProject({ files, git: true });
    const step = bash(`f=node_modules/sum/index.js; sed -i 's/a - b/a + b/' $f; touch -d 2001-01-01 $f; ${TOUCH}`);
    const run = await world.fix([edit('node_modules/sum/index.js', 'a - b', 'a + b'), step]);
    expect(run.finished.filter(({ status }) => status === 'refused')).toHaveLength(1);
    expect(run.result).toMatchObject({
      outcome: 'not_fixed',
      reason: expect.stringMatching(/node_modules\/sum.*install/),
    });
  });
});
