import { expect, test } from 'vitest';
import { say } from '../support/scripted-model.ts';
import { buggyProject, SOURCE, TESTS } from './project.ts';
import { withSmallModel } from './small-model.ts';

async function smallModelProject(files, listed) {
  return withSmallModel(await buggyProject({ files }), { listed, commands: { test: ['node', '--test'] } });
}

const answer = (header, body) =>
  say(`Here it is:\n\`\`\`js\nexport function ${header} {\n  return ${body};\n}\n\`\`\``);

test('a small model rewrites one function at a time; progress is kept, and no answer is tested twice', async () => {
  const world = await smallModelProject({ 'src/math.js': SOURCE.replace('n * 2', 'n * 3') });
  const run = await world.fix([
    answer('add(a, b)', 'a - b'),
    answer('add(a, b)', 'a * b'),
    answer('double(n)', 'n * 2'),
    answer('add(a, b)', 'a + b'),
  ]);
  expect(run.result.outcome).toBe('fixed');
  expect(world.read('src/math.js')).toBe(SOURCE.replace('a - b', 'a + b'));
  expect(run.requests.map(({ tools }) => tools)).toEqual(Array(4).fill(undefined));
  expect(run.told(0)).toContain('a - b');
  expect(run.told(1)).not.toContain('a - b');
  expect(run.finished.filter(({ name }) => name === 'edit')).toHaveLength(3);
});

test('a model that makes no edit with the tools is asked like a small one in the last attempt', async () => {
  const world = await buggyProject();
  const talk = Array.from({ length: 4 }, (_, index) => say(`Change the sign, take ${index}.`));
  const run = await world.fix([...talk, answer('add(a, b)', 'a + b')], '--attempts', '3');
  expect(run.result.outcome).toBe('fixed');
  expect(run.requests.map(({ tools }) => Boolean(tools))).toEqual([true, true, true, true, false]);
  expect(run.summary.markdown).not.toContain('Change the sign');
});

test("a small model's partial progress is undone, and kept as the patch", async () => {
  const broken = SOURCE.replace('n * 2', 'n * 3');
  const world = await smallModelProject({ 'src/math.js': broken });
  const run = await world.fix([answer('add(a, b)', 'a + b')]);
  expect(run.result.outcome).toBe('not_fixed');
  expect(run.summary.diff).toContain('+  return a + b;');
  expect(world.read('src/math.js')).toBe(broken);
});

test('a small model adds a test for a described bug to the nearest test file', async () => {
  const world = await smallModelProject({ 'test/math.test.js': TESTS.replace('add(2, 3), 5', 'add(2, 0), 2') });
  const written = say("```js\ntest('one and one', () => {\n  assert.equal(add(1, 1), 2);\n});\n```");
  const run = await world.fix([written, answer('add(a, b)', 'a + b')], 'add(1, 1) gives 0');
  expect(run.result).toMatchObject({ outcome: 'fixed', changed: ['src/math.js', 'test/math.test.js'] });
});

/** vLLM can continue a reply that was begun for it. */
const CONTINUES = { owned_by: 'vllm' };
const TWO_LINES = SOURCE.replace('  return a - b;', '  const sum = a - b;\n  return sum;');

test('a model that can continue a reply is asked for one line at a time, and never sees the line', async () => {
  const world = await smallModelProject({ 'src/math.js': TWO_LINES }, CONTINUES);
  const run = await world.fix([say(' sum * 2;'), say(' a + b;')]);
  expect(run.result.outcome).toBe('fixed');
  expect(world.read('src/math.js')).toBe(TWO_LINES.replace('a - b', 'a + b'));
  expect(run.told(0)).toMatch(/const sum = a - b;\n {2}return$/);
  expect(run.told(1)).toMatch(/\{\n {2}const sum =$/);
  expect(JSON.stringify(run.requests[1])).not.toContain('a - b');
});

test('a line that only makes more tests pass gives way to one that makes all pass', async () => {
  const tests = `${TESTS}\ntest('adds others', () => {\n  assert.equal(add(1, 1), 2);\n});\n`;
  const world = await smallModelProject({ 'src/math.js': TWO_LINES, 'test/math.test.js': tests }, CONTINUES);
  const run = await world.fix([say(' sum + 6;'), say(' a + b;')]);
  expect(run.result.outcome).toBe('fixed');
  expect(world.read('src/math.js')).toBe(TWO_LINES.replace('a - b', 'a + b'));
});

test('the best line is kept when none mends every test', async () => {
  const world = await smallModelProject({ 'src/math.js': TWO_LINES.replace('n * 2', 'n * 3') }, CONTINUES);
  const run = await world.fix([say(' sum;'), say(' a + b;'), say(' n * 2;')]);
  expect(run.result.outcome).toBe('fixed');
  expect(world.read('src/math.js')).toBe(TWO_LINES.replace('a - b', 'a + b'));
});

test('a person is shown each line that was tried, and not its whole function again', async () => {
  const world = await smallModelProject({ 'src/math.js': TWO_LINES }, CONTINUES);
  world.model.play([say(' sum * 2;'), say(' a + b;')]);
  const { code, stdout, stderr } = await world.run(['fix']);
  expect(code).toBe(0);
  expect(stdout).not.toContain('```js');
  expect(stderr).toMatch(/\+ {2}return sum \* 2;[\s\S]*\+ {2}const sum = a \+ b;/);
});
