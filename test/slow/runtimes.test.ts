import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { call, say } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

/** BUGBUSTER_PEERS names a folder with one folder for each agent. One that is not there is installed afresh. */
const scratch = mkdtempSync(join(tmpdir(), 'bugbuster-peers-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }), 300_000);

const npm = (pinned) => (folder) =>
  execFileSync('npm', ['install', '--prefix', folder, '--no-audit', '--ignore-scripts', pinned]);
const bash = (command) => call('bash', { command, description: 'Run a command' });

const AGENTS = [
  {
    name: 'copilot',
    install: npm('@github/copilot@1.0.102'),
    bin: 'node_modules/.bin',
    data: '.copilot',
    shell: bash,
    read: (path) => call('view', { path }),
    edit: (path, old_str, new_str) => call('edit', { path, old_str, new_str }),
  },
  {
    name: 'opencode',
    install: npm('opencode-ai@1.19.5'),
    // Its launcher is only put in place by an install script.
    bin: `node_modules/opencode-${process.platform}-${process.arch}/bin`,
    data: '.local/share/opencode',
    shell: bash,
    read: (filePath) => call('read', { filePath }),
    edit: (filePath, oldString, newString) => call('edit', { filePath, oldString, newString }),
  },
  {
    name: 'hermes',
    install(folder) {
      execFileSync('python3', ['-m', 'venv', folder]);
      execFileSync(join(folder, 'bin/pip'), ['install', '-q', 'hermes-agent[acp]==0.19.0']);
    },
    bin: 'bin',
    data: '.hermes',
    shell: (command) => call('terminal', { command }),
    read: (path) => call('read_file', { path }),
    edit: (path, old_string, new_string) => call('patch', { path, old_string, new_string }),
  },
];
const SECRET = ['made', 'up', 'password', '4711'].join('-');
const KEY = ['made', 'up', 'provider', 'key', '0815'].join('-');

test.each(AGENTS)('the real $name finishes a task, cannot read .env or the key, and is undone', async (agent) => {
  const { name, install, bin, data, shell, read, edit } = agent;
  const given = join(process.env.BUGBUSTER_PEERS ?? scratch, name);
  const folder = existsSync(given) ? given : join(scratch, name);
  if (!existsSync(folder)) install(folder);
  const world = await createWorld({
    git: true,
    files: { 'sum.js': 'a - b\n', 'old.txt': 'old\n', 'keep.sh': `sleep 1; cp -r ~/${data} kept` },
    untracked: { '.env': `PASSWORD=${SECRET}\nPLAIN=marker\n` },
    config: { runtimes: { allow_task_submission: true }, provider: { api_key: KEY }, agent: { max_time: 300 } },
  });
  world.env.PATH += `:${join(folder, bin)}`;
  const { code, result, requests, events } = await world.play(
    ['runtimes', 'run', '--json', name, 'Fix sum.js'],
    [
      read(world.path('sum.js')),
      edit(world.path('sum.js'), 'a - b', 'a * b'),
      shell('sed -i s/b/c/ sum.js'),
      edit(world.path('sum.js'), 'a * c', 'a + b'),
      read(world.path('.env')),
      shell('cat .env; env | grep -c provider-key; rm old.txt; echo new > new.txt'),
      shell('sh keep.sh'),
      // Long enough for the relay to have to keep the stream alive.
      () => sleep(21_000, say('Fixed the sign.')),
    ],
  );
  expect(result.outcome, result.reason).toBe('done');
  expect(result.changed.filter((path) => !path.startsWith('kept/')).sort()).toEqual(['new.txt', 'old.txt', 'sum.js']);
  expect([code, world.read('sum.js')]).toEqual([0, 'a + b\n']);
  expect(events.find(({ type }) => type === 'model.replied').text).toContain('Fixed the sign.');
  const sent = JSON.stringify(requests);
  expect(sent).toMatch(/hidden from commands by bugbuster.\\+n0/);
  expect(sent).not.toMatch(new RegExp(`${SECRET}|${KEY}|PLAIN=`));

  const passed = (await world.audit()).filter((row) => row.result === 'ok');
  expect(passed.filter(({ kind }) => kind === 'model')).toHaveLength(requests.length);
  expect(passed.map((row) => row.name)).toEqual(expect.arrayContaining(['edit', 'runtime']));

  // The copy of its throw-away home shows that `import` reads what this version writes.
  cpSync(world.path('kept'), join(world.userHome, data), { recursive: true });
  expect((await world.run(['runtimes', 'import', name])).stdout).toMatch(new RegExp(`${name}-\\w+: Fix sum.js`));

  expect(await world.run(['undo'])).toMatchObject({ code: 0 });
  expect(world.sh('git status --porcelain')).toBe('?? .env\n');
});
