import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const MAX_MIB = 100;

const base = realpathSync(mkdtempSync(join(tmpdir(), 'bugbuster-install-')));
// The engine's host process ends when its home is gone.
afterAll(() => rmSync(base, { recursive: true, force: true }));

// As in a user's shell: without what `npm run` exports, and with the checkout's programs off the PATH.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(?:npm_|NODE_ENV$)/.test(name))),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  // One home for all, so the model is downloaded once.
  BUGBUSTER_HOME: join(base, 'home'),
  TMPDIR: base,
};
const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

/** A clone of the last commit, which is what a git URL gives as well. */
function clone(folder) {
  run(folder, 'git', 'clone', '-q', ROOT, 'clone');
  return join(folder, 'clone');
}

function expectDemoToFix(cwd, program, ...args) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: 'utf8' });
  expect(status, stderr + stdout.slice(-2000)).toBe(0);
  expect(JSON.parse(stdout.trim().split('\n').at(-1))).toMatchObject({ type: 'result', outcome: 'fixed' });
  const [, copy] = /The copy is in (.*)\. Try:/.exec(stderr);
  expect(spawnSync('npm', ['test'], { cwd: copy, env }).status).toBe(0);
}

test('npm run demo does all of the set-up in a fresh clone', () => {
  expectDemoToFix(clone(mkdtempSync(join(base, 'fresh-'))), 'npm', 'run', '--silent', 'demo', '--', '--json');
});

const fromGit = () => `git+file://${ROOT}`;
function fromTarball(folder) {
  const tarball = run(clone(folder), 'npm', 'pack', '--silent', '--pack-destination', folder).trim();
  rmSync(join(folder, 'clone'), { recursive: true });
  return join(folder, tarball);
}

test.each([
  ['globally from a tarball', fromTarball, true],
  ['globally from a git URL', fromGit, true],
  ['as a dependency from a git URL', fromGit, false],
])('installed %s, it fixes the example', (_, source, global) => {
  const folder = mkdtempSync(join(base, 'install-'));
  const prefix = join(folder, 'prefix');
  mkdirSync(prefix);
  writeFileSync(join(prefix, 'package.json'), '{}');
  run(prefix, 'npm', 'install', '--no-audit', ...(global ? ['--global', '--prefix', prefix] : []), source(folder));

  expect(Number.parseInt(run(prefix, 'du', '-sm', '.'), 10)).toBeLessThan(MAX_MIB);
  expect(run(prefix, 'find', '.', '-name', '*.o')).toBe('');
  const installed = join(prefix, global ? 'lib' : '', 'node_modules/bugbuster-code');
  for (const file of ['LICENSE', 'dist/main.notices.txt']) expect(existsSync(join(installed, file))).toBe(true);
  expectDemoToFix(folder, join(prefix, global ? 'bin' : 'node_modules/.bin', 'bugbuster'), 'demo', '--yes', '--json');
});
