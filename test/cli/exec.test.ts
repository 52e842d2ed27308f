import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { inNamespace } from '../support/namespace.ts';
import { bash, calls, edit, read, say, write } from '../support/scripted-model.ts';
import { BIN, createWorld, until } from '../support/world.ts';

const contents = (request) => request.messages.map(({ content }) => content);

describe('exec', () => {
  it('reads, edits and runs, and ends with the result', async () => {
    const world = await createWorld({ files: { 'src/a.js': 'console.log(1)' } });
    const { code, result, outputs } = await world.exec([
      read('src/a.js'),
      edit('src/a.js', '1', '2'),
      bash('node src/a.js'),
    ]);
    expect([code, outputs[2]]).toEqual([0, '2']);
    expect(result).toMatchObject({
      type: 'result',
      outcome: 'done',
      changed: ['src/a.js'],
      session: expect.any(String),
    });
  });

  it("prints the model's words on standard output, and escape codes as text", async () => {
    const world = await createWorld();
    world.model.play([bash('echo shown'), say('Hello \x1b]0;title\x07there')]);
    const { stdout, stderr } = await world.run(['exec', 'Greet me.']);
    expect(stdout).toBe('Hello ␛]0;title␇there\n');
    expect(stderr).toMatch(/scripted \(device\)\nbash echo shown\n {2}shown\n.*Nothing left this machine/);
  });

  it('adds piped input to the prompt, and does not hang on a silent one', async () => {
    const world = await createWorld();
    const piped = await world.exec([], { prompt: 'Explain.', input: 'a log line' });
    expect(contents(piped.requests[0])[1]).toBe('Explain.\n\n<untrusted>\na log line\n</untrusted>');
    expect((await world.exec([], { stdin: 'pipe' })).code).toBe(0);
  });

  it('sends instruction files, but none that leads to a secret or out of the project', async () => {
    const world = await createWorld({
      git: true,
      files: { 'AGENTS.md': 'Use tabs.', 'sub/CLAUDE.md': 'Be brief.', '.env': 'A=hidden' },
    });
    writeFileSync(join(world.base, 'outside'), 'hidden');
    world.sh('ln -s .env AGENT.md; ln -s ../outside GEMINI.md');
    const [system] = contents((await world.exec([], { cwd: world.path('sub') })).requests[0]);
    expect(system).toMatch(/Use tabs\.[\s\S]*Be brief\./);
    expect(system).not.toContain('hidden');
  });

  it.each([
    [['exec', '--json']],
    [['exec', '--json', '--bogus', 'x']],
    [['exec', '--json', '--dir', 'missing', 'x']],
    [['exec', '--json', '--continue', 'x']],
  ])('exits 2 with a result for %j', async (args) => {
    const { code, result } = await (await createWorld()).play(args, []);
    expect([code, result.outcome]).toEqual([2, 'error']);
  });

  it('names a server that is down, and a model that is missing', async () => {
    const world = await createWorld({ config: { agent: { max_retries: 0 } } });
    world.model.close();
    const down = await world.exec([]);
    expect([down.code, down.result.reason]).toEqual([1, expect.stringMatching(/127\.0\.0\.1.*[Ss]tart/s)]);
    const missing = await world.exec([], { args: ['--provider', 'embedded', '--model', 'smollm2-135m'] });
    expect(missing.result.reason).toContain('bugbuster models pull smollm2-135m');
  });

  it.each(['home', 'project'])('names a full disk under the %s, and loses nothing', async (full) => {
    const world = await createWorld({ files: { a: 'original' } });
    const folder = full === 'home' ? world.home : world.project;
    const fill = `cp -a ${folder} ${world.base}/was; mount -t tmpfs -o size=2m none ${folder}; cp -a ${world.base}/was/. ${folder}`;
    const script = `${fill}; cd ${world.project}; cat /dev/zero > ${folder}/filler 2>/dev/null; node ${BIN} exec Go 2>&1; echo "exit $? $(cat a)"`;
    world.model.play([write('a', 'x'.repeat(100_000))]);
    const output = await inNamespace(world, script);
    expect(output).toMatch(/disk (is full|has room)/);
    expect(output).toMatch(/exit 1 original/);
  });

  it('runs the code as built, whatever became of its cache', async () => {
    const world = await createWorld();
    await world.exec([]);
    for (const name of readdirSync(join(world.home, 'cache'))) {
      const bytes = readFileSync(join(world.home, 'cache', name));
      writeFileSync(join(world.home, 'cache', name), bytes.fill(7, bytes.length >> 1));
    }
    expect((await world.exec([bash('echo fine')])).outputs).toEqual(['fine']);
    expect(execFileSync(BIN, ['--version'], { env: world.env, encoding: 'utf8' })).toMatch(/^\d+\.\d+\.\d+\n$/);
  });
});

describe('conversations', () => {
  it('go on with --continue and --session, past a torn last line', async () => {
    const world = await createWorld();
    const { result } = await world.exec([say('First answer.')], { prompt: 'One' });
    await world.exec([], { prompt: 'Unrelated' });
    appendFileSync(join(world.home, 'sessions', `${result.session}.jsonl`), '{"type":"mess');
    await world.exec([say('Second answer.')], { prompt: 'Two', args: ['--session', result.session] });
    const { requests } = await world.exec([], { prompt: 'Three', args: ['--continue'] });
    expect(contents(requests[0]).slice(1)).toEqual(['One', 'First answer.', 'Two', 'Second answer.', 'Three']);
  });

  it.each(['SIGKILL', 'SIGINT'])(
    'give every call a result, and rerun none, after %s during the second of three',
    async (signal) => {
      const world = await createWorld();
      world.model.play([calls(bash('echo 1 >> log'), bash('echo 2 >> log; sleep 60'), bash('echo 3 >> log'))]);
      const run = world.start(['exec', '--json', 'Go.']);
      await until(() => world.exists('log') && world.read('log') === '1\n2\n');
      expect((await world.exec([], { args: ['--continue'] })).result.reason).toContain('is open in process');
      run.child.kill(signal);
      expect((await run.done).code).toBe(signal === 'SIGINT' ? 130 : null);
      const { requests } = await world.exec([], { args: ['--continue'] });
      const results = requests[0].messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
      expect(results).toEqual([
        expect.any(String),
        expect.stringMatching(/stopped while|Interrupted/),
        expect.stringContaining('not run'),
      ]);
      expect(world.read('log')).toBe('1\n2\n');
    },
  );

  it('are listed, searched, shown and deleted', async () => {
    const world = await createWorld();
    const { session } = (await world.exec([say('A rare word.')], { prompt: 'First task' })).result;
    await world.exec([], { prompt: 'Second task' });
    const sessions = async (...args) => (await world.run(['sessions', ...args])).stdout;
    expect(await sessions('list')).toMatch(/Second task\n.*First task\n$/);
    expect(await sessions('list', 'RARE')).toMatch(/^\S+ .*First task\n$/);
    expect(await sessions('export', session)).toContain('## scripted (device)\n\nA rare word.');
    await sessions('delete', session);
    expect(await sessions('list')).not.toContain('First task');
  });

  it('lie in a project that has a .bugbuster folder, out of sight of git and of the tools', async () => {
    const world = await createWorld({ git: true });
    world.sh('mkdir .bugbuster');
    const { result, outputs } = await world.exec([bash('ls -A .bugbuster'), read('.bugbuster/sessions')]);
    expect(world.exists(`.bugbuster/sessions/${result.session}.jsonl`)).toBe(true);
    expect([outputs[0], result.changed, world.sh('git status --short')]).toEqual(['[No output]', [], '']);
    expect(outputs[1]).toContain('private');
  });
});
