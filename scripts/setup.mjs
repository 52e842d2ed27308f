// What the checkout's commands install before they start. It runs before any package is there, so it imports none.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const BIN = join(root, 'dist', 'bugbuster.cjs');
export const attended = isatty(0) && isatty(2);

export function readJson(path) {
  const file = join(root, path);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

export function say(text) {
  process.stderr.write(`${text}\n`);
}

function fail(text) {
  say(text);
  process.exit(1);
}

/** Runs a program in the foreground, and gives its exit code. */
export function run([program, ...args], options = {}) {
  // Ctrl-C reaches the program too. It decides how to end, and has the last word on the screen.
  const wait = () => {};
  process.on('SIGINT', wait);
  const { status, signal, error } = spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options });
  process.off('SIGINT', wait);
  if (error) fail(`${program} could not be started (${error.message}). Check that it is installed and on the PATH.`);
  if (signal === 'SIGINT') process.exit(130);
  return status ?? 1;
}

function requireNode() {
  const wanted = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(wanted, 'en', { numeric: true }) >= 0) return;
  fail(`bugbuster needs Node.js ${wanted} or later, and this is ${process.version}. Get one from https://nodejs.org.`);
}

function packagesMatchLock() {
  const installed = readJson('node_modules/.package-lock.json')?.packages;
  if (!installed) return false;
  return Object.entries(readJson('package-lock.json').packages).every(
    ([path, { version, optional }]) => !path || (installed[path] ? installed[path].version === version : optional),
  );
}

export function installPackages() {
  requireNode();
  if (packagesMatchLock()) return;
  say(`Installing the npm packages of package-lock.json into ${join(root, 'node_modules')}`);
  // Every native package comes prebuilt, so none needs its install script. The other flags outrank what a calling
  // `npm install --global` or NODE_ENV=production has put in the environment.
  const flags = [
    '--ignore-scripts',
    '--include=dev',
    '--include=optional',
    '--dry-run=false',
    '--no-audit',
    '--no-fund',
  ];
  const place = ['--global=false', '--location=project', '--prefix', root];
  if (run(['npm', 'ci', ...flags, ...place], { stdio: ['ignore', 2, 2] }) !== 0)
    fail('npm could not install the packages. Check that `npm ping` reaches your registry, then try again.');
}

export function build() {
  if (run([process.execPath, join(root, 'scripts', 'build.mjs')]) !== 0) fail('The build failed, as shown above.');
}

function isInstalled(program) {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/sbin'];
  return folders.some((folder) => existsSync(join(folder, program)));
}

async function confirm(question) {
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise((resolve) => lines.once('close', () => resolve('')));
  const answer = await Promise.race([lines.question(`${question} [y/N] `), closed]);
  lines.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

/** Installs those of `programs` that are missing, each from the system package of the same name, save `ip`. */
export async function installPrograms(programs) {
  const missing = programs.filter((program) => !isInstalled(program));
  if (missing.length === 0) return;
  const byHand = `The tests need ${missing.join(', ')}. Install what is named, then run the command again.`;
  const manager = readJson('src/actions/package-managers.json').find(({ program }) => isInstalled(program));
  const sudo = process.getuid?.() === 0 ? [] : ['sudo', ...(attended ? [] : ['--non-interactive'])];
  if (!manager || (sudo.length > 0 && !isInstalled('sudo'))) fail(byHand);

  const iproute = manager.program === 'dnf' ? 'iproute' : 'iproute2';
  const steps = [manager.refresh, [...manager.install, ...missing.map((name) => (name === 'ip' ? iproute : name))]]
    .filter(Boolean)
    .map((args) => [...sudo, manager.program, ...args]);
  say(`Install system packages for the tests\n${steps.map((step) => `  ${step.join(' ')}`).join('\n')}`);
  if (attended && !(await confirm('Go ahead?'))) fail(byHand);
  for (const step of steps) run(step, { stdio: ['ignore', 2, 2] });
  if (!missing.every(isInstalled)) fail(byHand);
}
