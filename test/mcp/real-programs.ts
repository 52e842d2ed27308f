import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';

// Not under this repository's node_modules, whose packages the programs would find in place of their own.
const CACHE = join(tmpdir(), `bugbuster-test-programs-${userInfo().uid}`);

function cached(name, install) {
  const folder = join(CACHE, name.replace(/[^\w.]+/g, '-').slice(0, 200));
  if (existsSync(join(folder, 'done'))) return folder;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  install(folder);
  writeFileSync(join(folder, 'done'), '');
  return folder;
}

/** Installs npm packages, once, and gives the folder with their programs. */
export function npmPrograms(...packages) {
  const install = (folder) =>
    execFileSync('npm', ['install', '--prefix', folder, '--no-audit', '--no-fund', ...packages]);
  return join(cached(packages.join(' '), install), 'node_modules/.bin');
}

export function goPrograms(module) {
  const install = (folder) =>
    execFileSync('go', ['install', module], { env: { ...process.env, GOBIN: join(folder, 'bin') } });
  return join(cached(module, install), 'bin');
}
