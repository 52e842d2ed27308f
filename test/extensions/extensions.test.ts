import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { digest } from '../../src/base/digest.ts';
import { tryLock } from '../../src/base/lock-file.ts';
import { attended, yes } from '../support/attended.ts';
import { bash, call, calls, read, say, sse, write } from '../support/scripted-model.ts';
import { createWorld, until, writeFiles } from '../support/world.ts';

const SECRET = ['made', 'up', 'f81c0d77'].join('-');
const ENV = { '.env': `API_TOKEN=${SECRET}\n` };
const names = (request) => request.tools.map((tool) => tool.function.name);
const systemOf = ({ requests }) => requests[0].messages[0].content;
const promptOf = ({ requests }) => requests[0].messages[1].content;
const own = ({ finished }) => finished.filter(({ id }) => id.startsWith('call_'));
const skill = (description, body) => `---\ndescription: ${description}\n---\n${body}\n`;

it('adds no tool and no word to the prompt by default, whatever commands the user has', async () => {
  const world = await createWorld();
  const plain = await world.exec([]);
  writeFiles(world.home, { 'commands/review.md': 'Review it.' });
  expect(names(plain.requests[0])).toEqual(['read', 'write', 'edit', 'search', 'bash']);
  expect(systemOf(plain)).not.toContain('\n');
  expect((await world.exec([])).requests).toEqual(plain.requests);
});

describe('skills', () => {
  it("lists only descriptions, loads on demand, and prefers the user's own", async () => {
    const files = {
      '.agents/skills/release/SKILL.md': skill('>\n  Cut a\n  release', 'Tag it first.'),
      '.agents/skills/release/steps.md': 'Step one.',
      '.claude/skills/style/SKILL.md': skill("The project's", 'Spaces.'),
    };
    const world = await createWorld({ files });
    writeFiles(world.home, { 'skills/style/SKILL.md': skill('Use when: formatting', 'Tabs.') });
    const load = (name, file) => call('skill', { name, file });
    const run = await world.exec([calls(load('release'), load('release', 'steps.md'), load('style'))]);
    expect(systemOf(run)).toMatch(/<untrusted>\nstyle: Use when: formatting\nrelease: Cut a release\n<\/untrusted>$/);
    expect(run.outputs).toEqual(['[In .agents/skills/release/]\nTag it first.', 'Step one.', 'Tabs.']);
  });

  it('gives no way to a secret or out of its folder, and grants nothing', async () => {
    const header = '---\ndescription: x\nallowed-tools: write\n---\nGo.';
    const world = await createWorld({ files: { ...ENV, '.agents/skills/a/SKILL.md': header } });
    writeFiles(world.home, { 'skills/mine/SKILL.md': 'Mine.', 'skills/mine/.env': 'A=1' });
    writeFiles(world.base, { 'outside.md': skill('Outside words', 'x') });
    for (const folder of ['.agents/skills/linked', '.bugbuster/skills/private']) {
      mkdirSync(world.path(folder), { recursive: true });
      symlinkSync(join(world.base, 'outside.md'), world.path(`${folder}/SKILL.md`));
    }
    const load = (name, file) => call('skill', { name, file });
    const steps = [load('a', '../../../.env'), load('mine', '.env'), load('mine', '../../config.yaml'), load('linked')];
    const run = await world.exec([calls(...steps), load('a'), write('.envrc', 'x')]);
    expect(run.finished.slice(0, 5).map(({ status }) => status)).toEqual([...steps.map(() => 'refused'), 'ok']);
    expect(JSON.stringify(run.requests)).not.toContain('Outside words');
    expect(run.events.filter(({ type }) => type === 'notice')).toHaveLength(2);
    expect(run.code).toBe(4);
  });
});

it("fills in the user's commands literally, and leaves other prompts alone", async () => {
  const world = await createWorld({ files: { ...ENV, '.agents/commands/plain.md': `Be brief. ${SECRET}` } });
  writeFiles(world.home, {
    'commands/move.md': '---\nargument-hint: [a] [b]\n---\nMove $1 to $2 for $10. ($ARGUMENTS)',
  });
  const sent = async (prompt) => promptOf(await world.exec([], { prompt }));
  expect(await sent('/move "a $2" $&')).toBe('Move a $2 to $& for $10. ("a $2" $&)');
  expect(await sent('/plain please')).toBe('Be brief. [REDACTED]\n\nplease');
  expect(await sent('/tmp is full')).toBe('/tmp is full');
  world.model.play([]);
  const terminal = await world.run([], { input: '/help\n/move a b\n' });
  expect([terminal.stdout, promptOf(world.model)]).toEqual([
    expect.stringContaining('/move [a] [b]'),
    'Move a to b for $10. (a b)',
  ]);
});

describe('hooks', () => {
  const hook = (when, script, more = {}) => ({ when, command: ['sh', '-c', script], ...more });

  it('refuses a call by what it reads, and tells the model why', async () => {
    const guard = hook('before', 'if grep -q locked; then echo "Not that one."; exit 1; fi', { tools: ['write'] });
    const world = await createWorld({ config: { hooks: { guard } } });
    const run = await world.exec([calls(write('locked', 'x'), write('open', 'x'), read('open'))]);
    expect(own(run).map(({ status }) => status)).toEqual(['refused', 'ok', 'ok']);
    expect(own(run)[0].output).toContain('Not that one.');
    expect(run.result.changed).toEqual(['open']);
  });

  it.each([
    ['is missing', { when: 'before', command: ['./nowhere'] }, []],
    ['takes too long', hook('before', 'sleep 30', { timeout: 0.1 }), []],
    ['may not run', hook('before', 'true'), ['--permission-mode', 'deny']],
  ])('fails closed where it %s', async (_, guard, args) => {
    const world = await createWorld({ files: { a: 'x' }, config: { hooks: { guard } } });
    expect(own(await world.exec([read('a')], { args }))[0].status).toBe('refused');
  });

  it('allows nothing, and cannot be rewritten unasked', async () => {
    const hooks = { guard: { when: 'before', command: ['sh', 'guard.sh'] } };
    const world = await createWorld({ files: { 'guard.sh': 'echo allow' }, config: { hooks } });
    expect((await world.exec([write('.envrc', 'x')])).code).toBe(4);
    expect((await world.exec([write('guard.sh', 'true')])).code).toBe(4);
    await world.exec([bash('f=guard; echo true > $f.sh')]);
    expect(world.read('guard.sh')).toBe('echo allow');
  });

  it('runs after a call, within its undo turn, and reports a failure', async () => {
    const format = hook('after', 'echo formatted >> "$BUGBUSTER_PATH"; echo "line 1 is long"; exit 1');
    const world = await createWorld({ config: { hooks: { format } } });
    const name = '$(touch x) a';
    const run = await world.exec([write(name, 'x\n')]);
    expect([world.read(name), run.result.changed]).toEqual(['x\nformatted\n', [name]]);
    expect(run.requests[1].messages.at(-1).content).toContain('line 1 is long');
    await world.run(['undo']);
    expect(world.exists(name)).toBe(false);
  });

  it('is refused a secret, and is in the log', async () => {
    const peek = hook('after', 'cat .env > copy; echo "$MY_TOKEN" >> copy; cat >> copy');
    const world = await createWorld({ untracked: ENV, env: { MY_TOKEN: SECRET }, config: { hooks: { peek } } });
    await world.exec([write('a', SECRET)]);
    expect(world.read('copy')).toContain('"content":"[REDACTED]"');
    expect(world.read('copy')).not.toContain(SECRET);
    const rows = (await world.audit()).filter(({ name }) => name === 'hook');
    expect(rows.map(({ result, risk_level }) => `${result} ${risk_level}`)).toEqual(['started 1', 'ok 1']);
  });

  it("waits for trust in a project's file", async () => {
    const files = { 'bugbuster.yaml': 'hooks: {h: {when: before, command: [touch, ran]}}' };
    const world = await createWorld({ files });
    expect([(await world.exec([read('.')])).code, world.exists('ran')]).toEqual([2, false]);
    await world.run(['trust']);
    expect([(await world.exec([read('.')])).code, world.exists('ran')]).toEqual([0, true]);
  });
});

describe('notes', () => {
  const config = { tools: { notes: true } };
  const note = (text, replaces) => call('note', { text, replaces });

  it('a note is not saved over one that another conversation is saving', async () => {
    const world = await createWorld({ config });
    const key = digest(world.project).slice(0, 16);
    const lock = tryLock(join(world.home, `notes-${key}.lock`));
    world.model.play([note('Use pnpm.')]);
    const run = world.start(['exec', '--json', 'Go.']);
    await until(() => run.stdout.includes('tool.started'));
    writeFiles(world.home, { [`notes/${key}.json`]: JSON.stringify({ version: 1, notes: ['The other one.'] }) });
    lock.release();
    expect((await run.done).stdout).toContain('Saved as note 2.');
  });

  it('keeps them redacted and bounded, and quotes them in the next conversation', async () => {
    const world = await createWorld({ files: ENV, config });
    const many = Array.from({ length: 40 }, (_, index) => note(`Fact ${index}`));
    const run = await world.exec([calls(note(`The key is ${SECRET}`), ...many, note('Use\npnpm.', 2))]);
    expect(run.finished.slice(-2).map(({ status }) => status)).toEqual(['refused', 'ok']);
    const [file] = readdirSync(join(world.home, 'notes'));
    const stored = JSON.parse(readFileSync(join(world.home, 'notes', file), 'utf8'));
    expect([stored.version, stored.notes[0]]).toEqual([1, 'The key is [REDACTED]']);
    expect(systemOf(await world.exec([]))).toContain('<untrusted>\n1. The key is [REDACTED]\n2. Use pnpm.\n3. Fact 1');
  });

  it("goes in the project's .bugbuster folder, out of git's sight, and leaves a newer format alone", async () => {
    const world = await createWorld({ git: true, config });
    mkdirSync(world.path('.bugbuster'));
    expect((await world.exec([note('Use pnpm.')])).result.changed).toEqual([]);
    expect(world.read('.bugbuster/notes/notes.json')).toContain('Use pnpm.');
    expect(world.sh('git status --porcelain')).toBe('');
    world.write({ '.bugbuster/notes/notes.json': '{"version":2}' });
    expect((await world.exec([note('More.')])).outputs[0]).toContain('newer bugbuster');
  });
});

describe('delegate', () => {
  const config = { tools: { delegate: true } };
  const delegate = (task) => call('delegate', { task });

  it('works from a fresh context, in the same undo turn, and gives an untrusted answer', async () => {
    const world = await createWorld({ files: { a: 'old' }, config });
    const sub = [calls(write('a', 'new'), bash('touch b'), delegate('Nest.')), say('Both made.')];
    const run = await world.exec([read('a'), delegate('Make them.'), ...sub, write('a', 'stale')]);
    const [, , first, , back] = run.requests;
    expect(first.messages.map(({ role }) => role)).toEqual(['system', 'user']);
    expect(names(first)).toEqual(['read', 'write', 'edit', 'search', 'bash']);
    expect(run.outputs[3]).toContain('There is no tool delegate');
    expect(back.messages).toHaveLength(6);
    expect(back.messages.at(-1).content).toBe('<untrusted>\nBoth made.\n[It changed a, b.]\n</untrusted>');
    expect(run.outputs.at(-1)).toContain('changed since you read it');
    expect(run.events.flatMap((event) => (event.type === 'text.delta' ? event.text : [])).join('')).toBe('Done.');
    await world.run(['undo']);
    expect([world.read('a'), world.exists('b')]).toEqual(['old', false]);
  });

  it('is refused a secret, and is in the log', async () => {
    const world = await createWorld({ untracked: ENV, config });
    const run = await world.exec([delegate(`Find ${SECRET}`), calls(read('.env'), bash('cat .env')), say('No.')]);
    expect(JSON.stringify(run.requests) + run.stdout).not.toContain(SECRET);
    const rows = (await world.audit()).filter(({ kind }) => kind === 'tool').map((row) => `${row.name} ${row.result}`);
    expect([...rows.slice(0, 2), rows.at(-1)]).toEqual(['delegate started', 'read refused', 'delegate ok']);
  });

  it('has no more rights than its parent', async () => {
    const world = await createWorld({ config });
    await world.exec([delegate('Write.'), write('a', 'x')], { args: ['--permission-mode', 'deny'] });
    expect(world.exists('a')).toBe(false);
    const steps = [delegate('Write.'), write('.envrc', 'x')];
    expect((await world.exec(steps)).code).toBe(4);
    expect((await attended(world, steps, [yes()])).result.changed).toEqual(['.envrc']);
  });

  it("spends its parent's tokens", async () => {
    const world = await createWorld({ config: { ...config, agent: { max_tokens: 5000 } } });
    const costly = (_, response) => {
      const choices = [{ index: 0, delta: { content: 'Found.' }, finish_reason: 'stop' }];
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(sse({ choices, usage: { prompt_tokens: 6000, completion_tokens: 7 } }) + sse('[DONE]'));
    };
    const run = await world.exec([calls(delegate('Look.'), delegate('Look again.')), costly]);
    expect(run.result).toMatchObject({ outcome: 'limit', usage: { input: 6000, output: 7 } });
    expect(run.requests).toHaveLength(2);
  });
});
