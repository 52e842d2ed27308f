import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { startScriptedModel } from './scripted-model.ts';

export const BIN = join(import.meta.dirname, '../../dist/bugbuster.cjs');

const IS_ROOT = process.getuid() === 0;
const NOBODY = 65534;

/** For `describe.each(USERS)('as $name', ({ user }) => …)`: root and an ordinary user, or else whoever runs the suite. */
export const USERS = [...(IS_ROOT ? [{ name: 'root', user: false }] : []), { name: 'an ordinary user', user: true }];

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), content);
  }
}

/**
 * A throw-away home, a project and a scripted model, for driving the built binary. With `git`, the project is a
 * repository and `files` are committed; `untracked` are written after that. All is removed when the test ends.
 * With `user`, a suite that runs as root gives all of it to an unprivileged user, and runs `sh` and the binary as that.
 */
export async function createWorld({
  files = {},
  untracked = {},
  git = false,
  config = {},
  env = {},
  user = false,
} = {}) {
  const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'bugbuster-test-')));
  const userHome = join(base, 'home');
  const project = join(base, 'project');
  const home = join(userHome, '.bugbuster');
  const model = await startScriptedModel();
  const children = [];
  const identity = user && IS_ROOT ? { uid: NOBODY, gid: NOBODY } : {};
  const open = identity.uid && process.env.TEST_OPEN_INSTALL;
  const node = open ? join(open, 'node/bin/node') : process.execPath;
  /** Hands over what the test has written since the last time. Files that have their owner keep their change times. */
  const own = () => {
    if (identity.uid) spawnSync('chown', ['-hR', '--from=0', `${NOBODY}:${NOBODY}`, base]);
    return identity;
  };
  onTestFinished(() => {
    for (const child of children) child.kill('SIGKILL');
    model.close();
    execFileSync('sh', ['-c', 'chmod -R u+rwX "$0"; rm -rf "$0"', base], { stdio: 'ignore' });
  });

  const world = {
    base,
    userHome,
    home,
    project,
    model,
    /** A command that `start` runs the binary under. */
    wrapper: [],
    bin: open ? join(open, 'bugbuster/dist/bugbuster.cjs') : BIN,
    env: { PATH: `${dirname(node)}:/usr/bin:/bin`, HOME: userHome, LANG: 'C.UTF-8', ...env },

    path: (name) => join(project, name),
    read: (name) => fs.readFileSync(join(project, name), 'utf8'),
    exists: (name) => fs.lstatSync(join(project, name), { throwIfNoEntry: false }) !== undefined,
    write(more) {
      writeFiles(project, more);
      own();
    },
    /** A shell command of the user's, outside any sandbox. */
    sh: (command, cwd = project) =>
      execFileSync('bash', ['-ec', command], { cwd, env: world.env, encoding: 'utf8', stdio: 'pipe', ...own() }),

    /** Writes the user's configuration. `provider` is merged into the scripted model's entry. */
    configure({ provider, ...settings }) {
      const scripted = {
        type: 'openai_compat',
        base_url: model.url,
        model: 'scripted',
        context_window: 200_000,
        ...provider,
      };
      writeFiles(home, {
        'config.yaml': stringify({ default_provider: 'scripted', providers: { scripted }, ...settings }),
      });
    },

    /** Starts the binary. `done` resolves with how it ended. */
    start(args, { input, cwd = project, env: more = {}, stdin = input === undefined ? 'ignore' : 'pipe' } = {}) {
      const [program, ...argv] = [...world.wrapper, node, world.bin, ...args];
      const child = spawn(program, argv, {
        cwd,
        env: { ...world.env, ...more },
        stdio: [stdin, 'pipe', 'pipe'],
        ...own(),
      });
      children.push(child);
      if (input !== undefined) child.stdin.on('error', () => {}).end(input);
      const run = { child, stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr']) {
        child[name].setEncoding('utf8').on('data', (text) => {
          run[name] += text;
        });
      }
      run.done = once(child, 'close').then(([code, signal]) => ({
        code,
        signal,
        stdout: run.stdout,
        stderr: run.stderr,
      }));
      return run;
    },

    run: (args, options) => world.start(args, options).done,

    /** Plays `steps` through a command that prints events. `outputs` has what each tool call gave the model. */
    async play(args, steps, options) {
      model.play(steps);
      const ended = await world.run(args, options);
      const events = ended.stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
      const finished = events.filter(({ type }) => type === 'tool.finished');
      const outputs = finished.map(({ output }) => output);
      return { ...ended, events, finished, outputs, result: events.at(-1), requests: [...model.requests] };
    },

    exec: (steps, { args = [], prompt = 'Do the task.', ...options } = {}) =>
      world.play(['exec', '--json', ...args, prompt], steps, options),

    async audit(...args) {
      const { stdout } = await world.run(['audit', 'list', '--json', ...args]);
      return stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
  };

  fs.mkdirSync(project);
  world.configure(config);
  writeFiles(userHome, {
    '.gitconfig': '[user]\nname = Test User\nemail = test@example.com\n[init]\ndefaultBranch = main\n',
  });
  world.write(files);
  if (git) world.sh('git init -q && git add -A && git commit -q --allow-empty -m start');
  world.write(untracked);
  return world;
}

/** Waits for something that another process brings about. */
export async function until(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 10));
}
