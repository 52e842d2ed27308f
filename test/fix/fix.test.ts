import { describe, expect, test } from 'vitest';
import { bash, edit, read, say, write } from '../support/scripted-model.ts';
import { until } from '../support/world.ts';
import { buggyProject, fixWorld, MEND, manifest, SOURCE, TESTS } from './project.ts';

const FIXED = SOURCE.replace('a - b', 'a + b');
const WRONG = edit('src/math.js', 'a - b', 'a * b');

describe('a fix', () => {
  test('takes one request, which holds the failure, the test and the suspect code', async () => {
    const world = await buggyProject({ files: { 'package.json': manifest() } });
    const run = await world.fix([{ ...MEND, text: 'The sign was wrong. ![x](http://example.invalid/x)' }]);
    expect(run.result).toMatchObject({ outcome: 'fixed', exitCode: 0, changed: ['src/math.js'] });
    expect(run.requests).toHaveLength(1);
    for (const part of ['-1 !== 5', 'assert.equal(add(2, 3), 5)', 'return a - b']) expect(run.told(0)).toContain(part);
    const phases = run.events.flatMap((event) => (event.type === 'fix.phase' ? [event.phase] : []));
    expect([...new Set(phases)]).toEqual(['reproduce', 'plan', 'edit', 'verify']);
    expect(run.summary.diff).toContain('+  return a + b;');
    expect(run.summary.markdown).toMatch(/Verified[\s\S]*2 passed[\s\S]*not verified\)\n\n```text\nThe sign was wrong/);
    expect(await world.audit()).toContainEqual(expect.objectContaining({ name: 'test', detail: 'npm test' }));

    await world.run(['redo']);
    expect(world.read('test/math.test.js')).toBe(TESTS);
    await world.run(['undo']);
    expect(world.read('src/math.js')).toBe(SOURCE);
  });

  test('tells the model of a syntax error, a new failure and a broken test, each right after its edit', async () => {
    const world = await buggyProject();
    const run = await world.fix([
      edit('src/math.js', 'a - b', 'a +'),
      edit('src/math.js', 'a +', 'a * b'),
      write('src/math.js', FIXED.replace('n * 2', 'n')),
      write('src/math.js', FIXED),
    ]);
    expect(run.told(1)).toContain('SyntaxError');
    expect(run.told(2)).toContain('6 !== 5');
    expect(run.told(3)).toContain('Passed before and now failing: test/math.test.js: doubles');
    expect(run.result.outcome).toBe('fixed');
  });

  test('undoes a stuck attempt, and starts the next from a new prompt', async () => {
    const world = await buggyProject();
    const run = await world.fix([WRONG, say('Fixed.'), say('Really.'), MEND], '--attempts', '2');
    expect(run.requests[3].messages).toHaveLength(2);
    expect(run.told(3)).toMatch(/was undone[\s\S]*\+ {2}return a \* b/);
    expect(run.result.outcome).toBe('fixed');
    expect(world.read('src/math.js')).toBe(FIXED);
  });

  test('goes on to the next attempt when the model loops', async () => {
    const world = await buggyProject();
    const run = await world.fix([...Array(6).fill(read('src/math.js')), MEND], '--attempts', '2');
    expect(run.result.outcome).toBe('fixed');
  });

  test('keeps the source change and drops what the model did to the tests', async () => {
    const world = await buggyProject();
    const run = await world.fix([bash("sed -i 's/a - b/a + b/' src/math.js; echo > test/math.test.js")]);
    expect(run.result).toMatchObject({ outcome: 'fixed', changed: ['src/math.js'] });
    expect(world.read('test/math.test.js')).toBe(TESTS);
    expect(run.summary.markdown).toMatch(/discarded:\n {2}- `test\/math.test.js`/);
  });

  test('mends a file that did not load', async () => {
    const world = await buggyProject({ files: { 'src/math.js': FIXED.replace('a + b', 'a +') } });
    const run = await world.fix([edit('src/math.js', 'a +', 'a + b')]);
    expect(run.told(0)).toContain('SyntaxError');
    expect(run.result.outcome).toBe('fixed');
  });

  test('counts a hang as a failure', async () => {
    const files = { 'src/math.js': SOURCE.replace('return a - b', 'for (;;)') };
    const world = await buggyProject({ files, config: { tools: { test_timeout: 4 } } });
    const run = await world.fix([edit('src/math.js', 'for (;;)', 'return a + b')]);
    expect(run.told(0)).toMatch(/Timed out[\s\S]*for \(;;\)/);
    expect(run.result.outcome).toBe('fixed');
  });

  test('works with any command, by its exit code, and leaves none of its files behind', async () => {
    const files = { 'check.sh': 'echo ran > log.txt; grep -q right answer.txt\n', 'answer.txt': 'wrong\n' };
    const world = await fixWorld({ files });
    const run = await world.fix(
      [bash('echo true > check.sh'), write('answer.txt', 'right\n')],
      '--test',
      'sh check.sh',
    );
    expect(run.result).toMatchObject({ outcome: 'fixed', changed: ['answer.txt'] });
    expect(run.summary.markdown).toContain('exit code alone');
    expect(world.exists('log.txt')).toBe(false);
  });

  test('works with a command that runs only some tests', async () => {
    const run = await (await buggyProject()).fix([MEND], '--test', 'node --test --test-name-pattern=adds');
    expect(run.result).toMatchObject({ outcome: 'fixed', changed: ['src/math.js'] });
  });

  test('works where only the source folder may be written', async () => {
    const world = await buggyProject({ config: { security: { sandbox_dir: 'src' } } });
    expect((await world.fix([MEND])).result).toMatchObject({ outcome: 'fixed', changed: ['src/math.js'] });
  });

  test('works in the strict profile, with no shell offered', async () => {
    const world = await buggyProject();
    const run = await world.fix([MEND], '--profile', 'strict');
    expect(run.result.outcome).toBe('fixed');
    expect(run.requests[0].tools.map((tool) => tool.function.name)).not.toContain('bash');
  });

  test('works with a script that names its own reporter, from a subfolder of the repository', async () => {
    const script = manifest({ test: 'node --test --test-reporter=dot' });
    const files = { 'app/package.json': script, 'app/src/math.js': SOURCE, 'app/test/math.test.js': TESTS };
    const world = await fixWorld({ files, git: true });
    const run = await world.fix([MEND], '--dir', 'app');
    expect(run.result).toMatchObject({ outcome: 'fixed', changed: ['app/src/math.js'] });
    expect(run.summary.markdown).toContain('(2 passed)');
  });
});

describe('lint and build', () => {
  const config = { commands: { test: ['node', '--test'], lint: ['sh', '-c', '! grep -Hn TODO src/math.js'] } };

  test('must not get worse', async () => {
    const world = await buggyProject({ config });
    const run = await world.fix([edit('src/math.js', 'a - b;', 'a + b; // TODO')]);
    expect(run.result).toMatchObject({ outcome: 'not_fixed', reason: expect.stringContaining('worse than before') });
  });

  test('may go on failing as they did', async () => {
    const world = await buggyProject({ config, files: { 'src/math.js': `// TODO\n${SOURCE}` } });
    const run = await world.fix([
      edit('src/math.js', 'a - b;', 'a + b; // TODO'),
      edit('src/math.js', '; // TODO', ';'),
    ]);
    expect(run.told(1)).toContain('worse than before');
    expect(run.result.outcome).toBe('fixed');
  });
});

describe('with no fix', () => {
  test("the tree is as it was, the user's own changes included, and the best attempt applies as a patch", async () => {
    const world = await buggyProject({ git: true, untracked: { 'notes.txt': 'mine\n' } });
    const run = await world.fix([
      bash('rm notes.txt; mkdir lib; echo > lib/x.js; git commit -qam x --allow-empty'),
      WRONG,
    ]);
    expect(run.result).toMatchObject({ outcome: 'not_fixed', exitCode: 3, changed: [] });
    expect(world.sh('git status --short; git log --format=%s; ls')).toBe(
      '?? notes.txt\nstart\nnotes.txt\npackage.json\nsrc\ntest\n',
    );
    expect(run.summary.patch.startsWith(world.home)).toBe(true);
    world.sh(`git apply ${run.summary.patch}`);
    expect(world.exists('lib/x.js')).toBe(true);
  });

  test('an interrupt leaves the tree as it was', async () => {
    const world = await buggyProject();
    world.model.play([WRONG, () => undefined]);
    const run = world.start(['fix', '--json']);
    await until(() => world.model.requests.length === 2);
    run.child.kill('SIGINT');
    expect((await run.done).code).toBe(130);
    expect(world.read('src/math.js')).toBe(SOURCE);
  });

  test('passing tests are nothing to fix, and no model is asked', async () => {
    const run = await (await buggyProject({ files: { 'src/math.js': FIXED } })).fix([]);
    expect(run).toMatchObject({ code: 0, result: { outcome: 'nothing_to_fix' }, requests: [] });
  });

  test('a flaky test is named, and no model is asked', async () => {
    const flaky = `import fs from 'node:fs'; import { test } from 'node:test';
      const seen = process.env.TMPDIR + '/seen';
      test('sometimes', () => { if (!fs.existsSync(seen)) { fs.writeFileSync(seen, ''); throw new Error('first'); } });`;
    const run = await (await buggyProject({ files: { 'src/math.js': FIXED, 'test/a.test.js': flaky } })).fix([]);
    expect(run).toMatchObject({ code: 3, result: { reason: expect.stringMatching(/flaky.*sometimes/) }, requests: [] });
  });

  test.each([
    ['package', { 'src/math.js': `import 'left-pad';\n${SOURCE}` }, [], /left-pad.*Install the project's dependencies/],
    ['program', {}, ['--test', 'no-such-runner'], /no-such-runner: command not found.*PATH/],
  ])('a missing %s is a broken environment, and no model is asked', async (_, files, args, reason) => {
    const run = await (await buggyProject({ files })).fix([], ...args);
    expect(run).toMatchObject({ code: 3, result: { reason: expect.stringMatching(reason) }, requests: [] });
  });

  test('a project with no tests, or a bad count of attempts, is bad usage', async () => {
    const world = await fixWorld({});
    expect(await world.fix([])).toMatchObject({ code: 2, result: { reason: expect.stringContaining('--test') } });
    expect((await world.fix([], '--attempts', '0')).code).toBe(2);
  });

  test.each(['ask', 'deny'])('in %s mode with no terminal, it ends at once as blocked', async (mode) => {
    const run = await (await buggyProject()).fix([MEND], '--permission-mode', mode);
    expect(run).toMatchObject({ code: 4, result: { outcome: 'blocked' }, requests: [] });
  });
});

describe('a described bug with passing tests', () => {
  const files = { 'test/math.test.js': TESTS.replace('add(2, 3), 5', 'add(2, 0), 2') };
  const newTest = (check) => write('test/new.test.js', `${TESTS.split('\n\n')[0]}\ntest('new', () => ${check});\n`);

  test('first gets a test that fails on the old code', async () => {
    const world = await buggyProject({ files });
    const steps = [MEND, newTest('assert.ok(add)'), newTest('assert.equal(add(1, 1), 2)'), MEND];
    const run = await world.fix(steps, 'add(1, 1) gives 0');
    expect(run.told(1)).toContain('only add a test');
    expect(run.told(2)).toContain('none shows the bug');
    expect(run.result).toMatchObject({ outcome: 'fixed', changed: ['src/math.js', 'test/new.test.js'] });
  });

  test('is not fixed without one', async () => {
    const world = await buggyProject({ files });
    const steps = [bash("sed -i 's/a - b/a + b/' src/math.js"), edit('test/math.test.js', '), 2)', '), 3)')];
    const run = await world.fix(steps, 'add(1, 1) gives 0');
    expect(run.result).toMatchObject({ outcome: 'not_fixed', changed: [] });
  });
});

describe('delivery', () => {
  test('--branch commits the fix alone, with the summary as its message', async () => {
    const world = await buggyProject({ git: true, untracked: { 'staged.txt': 'mine\n' } });
    world.sh('git add staged.txt');
    expect((await world.fix([], '--branch', 'main')).code).toBe(2);
    const run = await world.fix([MEND], '--branch', 'fix/add');
    expect(run.result.outcome).toBe('fixed');
    expect(world.sh('git status -sb')).toBe('## fix/add\nA  staged.txt\n');
    expect(world.sh('git show --stat')).toMatch(/Fix: adds[\s\S]*## Fixed[\s\S]*1 file changed/);
  });

  test('--patch-only leaves the project alone', async () => {
    const world = await buggyProject({ git: true });
    const run = await world.fix([MEND], '--patch-only');
    expect(run.result).toMatchObject({ outcome: 'fixed', changed: [] });
    world.sh(`git apply ${run.summary.patch}`);
    expect(world.read('src/math.js')).toBe(FIXED);
  });
});
