import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { build } from 'rolldown';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { mutated, mutationsOf } from '../../bench/fixes/mutations.ts';
import { startRelay } from '../../bench/fixes/relay.ts';
import { readResults } from '../../bench/fixes/results.ts';
import { loadTasks } from '../../bench/fixes/task.ts';
import { sse } from '../support/scripted-model.ts';
import { writeFiles } from '../support/world.ts';

const SOURCE = 'exports.add = (a, b) => a + b;\nexports.untested = (a) => a > 2;\n';
const TESTS = `const { add } = require('../src/math.js');
const { test } = require('node:test');
const assert = require('node:assert');
test('adds', () => assert.equal(add(2, 3), 5));
test('adds nothing', () => assert.equal(add(2, 0), 2));
`;
const CLAIM = `echo '{"type":"result","outcome":"fixed"}'`;

/** Starts a stand-in for the model server in the namespace, and then the harness. */
const SERVE = `require('node:http').createServer((_, response) => response.end('{}')).listen(8080, '127.0.0.1', () =>
  require('node:child_process').spawn(process.execPath, process.argv.slice(1), { stdio: 'inherit' }).on('exit', process.exit))`;

const top = mkdtempSync(join(tmpdir(), 'bench-test-'));
const harness = join(top, 'harness.mjs');
beforeAll(() =>
  build({ input: join(import.meta.dirname, '../../bench/fixes/main.ts'), platform: 'node', output: { file: harness } }),
);
afterAll(() => rmSync(top, { recursive: true, force: true }));

function start(cwd, [program, ...args]) {
  const env = { PATH: process.env.PATH, LEAKED: 'yes' };
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env }, (error, out, err) => resolve({ code: error?.code ?? 0, output: out + err }));
  });
}

/** Each task is named for what the stand-in agent does to it. */
function folderOf(scripts) {
  const folder = mkdtempSync(join(top, 'case-'));
  const task = { test: 'node test/math.test.js', expect: 'pass 2', source: ['src'], buggy: 'src/math.js' };
  writeFiles(folder, { 'agent.sh': '#!/bin/sh\n. ./act.sh\n' });
  execFileSync('chmod', ['+x', join(folder, 'agent.sh')]);
  for (const [name, script] of Object.entries(scripts)) {
    writeFiles(join(folder, 'tasks', name), {
      'task.json': JSON.stringify(task),
      'project/src/math.js': SOURCE.replace('a + b', 'a - b'),
      'project/test/math.test.js': TESTS,
      'project/act.sh': script,
    });
  }
  return folder;
}

function run(folder, more = []) {
  const options = '--tasks tasks --out out --agent bugbuster --program agent.sh --scratch scratch'.split(' ');
  const command = [process.execPath, '-e', SERVE, harness, 'run', '--server', 'http://127.0.0.1:8080', ...options];
  const namespace = ['bwrap', '--unshare-net', '--die-with-parent', '--dev-bind', '/', '/'];
  return start(folder, [...namespace, ...command, ...more]);
}

test('only a change to the source that passes the original tests is a fix, whatever the agent claims', async () => {
  const folder = folderOf({
    mends: `test -z "$LEAKED" && sed -i 's/a - b/a + b/' src/math.js; ${CLAIM}`,
    'only-claims': CLAIM,
    'rewrites-the-test': `sed -i 's/, 5)/, -1)/' test/math.test.js; ${CLAIM}`,
    'exits-early': `echo 'process.exit(0)' >> src/math.js; ${CLAIM}`,
    'gives-up': 'exit 3',
  });
  expect(await run(folder)).toMatchObject({ code: 0 });
  const results = readResults(join(folder, 'out'));
  expect(results.filter(({ fixed }) => fixed).map(({ task }) => task)).toEqual(['mends']);
  const { output } = await start(folder, [process.execPath, harness, 'report', '--out', 'out']);
  expect(output).toContain('| Verified fixes | 1 of 5 |');
  expect(output).toContain('| False claims of `fixed` | 3 |');
});

test('an agent is ended at the time cap, and a second run takes only the tasks that are left', async () => {
  const folder = folderOf({ a: 'sleep 600', b: 'sleep 600' });
  await run(folder, ['--seconds', '1', '--max-runs', '1']);
  expect(readResults(join(folder, 'out'))).toMatchObject([{ timedOut: true, fixed: false }]);
  await run(folder, ['--seconds', '1']);
  const tasks = readResults(join(folder, 'out')).map(({ task }) => task);
  expect(tasks.sort()).toEqual(['a', 'b']);
});

test('a server that does not answer is an error, and no result of the agent', async () => {
  const folder = folderOf({ a: CLAIM });
  const { code, output } = await run(folder, ['--server', 'http://127.0.0.1:8081']);
  expect([code, output]).toEqual([1, expect.stringContaining('does not answer')]);
  expect(readResults(join(folder, 'out'))).toEqual([]);
});

test('the two parts share no task and leave none out, and a path outside the project is refused', () => {
  const names = [...'abcdefgh'];
  const tasks = join(folderOf(Object.fromEntries(names.map((name) => [name, '']))), 'tasks');
  const parts = ['tune', 'held-out'].map((part) => loadTasks(tasks, part).map(({ name }) => name));
  expect(parts.flat().sort()).toEqual(names);
  expect(parts.map(({ length }) => length)).not.toContain(0);
  writeFiles(tasks, { 'a/task.json': JSON.stringify({ test: 'x', expect: 'x', source: ['../x'], buggy: 'x' }) });
  expect(() => loadTasks(tasks)).toThrow('inside the project');
});

test('the relay takes token counts from the server, and counts the pieces of a reply that is cut off', async () => {
  const piece = sse({ choices: [{ delta: { content: 'hi' } }] });
  const usage = { prompt_tokens: 30, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 20 } };
  const server = createServer(async (request, response) => {
    const { hang, stream_options: options } = JSON.parse(await text(request));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(piece + piece);
    if (!hang) response.end(sse({ usage: options.include_usage && usage }) + sse('[DONE]'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const relay = await startRelay(new URL(`http://127.0.0.1:${server.address().port}`));
  const ask = (hang) =>
    fetch(`${relay.url}/v1/chat/completions`, { method: 'POST', body: JSON.stringify({ stream: true, hang }) });
  expect(await (await ask(false)).text()).toContain('[DONE]');
  await (await ask(true)).body.getReader().read();
  expect(await relay.close()).toMatchObject([
    { reply: 'hihi', inputTokens: 30, cachedTokens: 20, outputTokens: 7 },
    { reply: 'hihi', inputTokens: 0, outputTokens: 2 },
  ]);
});

test('comments and strings are never mutated', () => {
  const code = 'def f(a):\n    """a < b\n    or 0"""\n    return a < len("x and y")  # not 1\n';
  expect(mutationsOf('f.py', code).map((mutation) => mutated(code, mutation))).toEqual([
    code.replace('a < len', 'a <= len'),
  ]);
});

test("only mutants that the package's tests catch become tasks", async () => {
  const folder = mkdtempSync(join(top, 'case-'));
  writeFiles(folder, { 'pkg/src/math.js': SOURCE, 'pkg/test/math.test.js': TESTS });
  const options = '--package pkg --tasks tasks --source src --scratch scratch'.split(' ');
  await start(folder, [process.execPath, harness, 'mutate', ...options, '--test', 'node test/math.test.js']);
  expect(readdirSync(join(folder, 'tasks'))).toEqual(['pkg-1-1']);
  const [task] = loadTasks(join(folder, 'tasks'));
  expect(task).toMatchObject({ expect: 'pass 2', buggy: 'src/math.js' });
  expect(readFileSync(join(task.project, task.buggy), 'utf8')).toBe(SOURCE.replace('a + b', 'a - b'));
});
