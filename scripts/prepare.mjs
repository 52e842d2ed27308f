// npm runs this before it packs the checkout, and when it installs from a folder or a git URL.
import { cpSync, existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build, installPackages, readJson, root } from './setup.mjs';

/**
 * For a git URL, npm prepares a temporary clone with a second `npm install`, which inherits `--global`. That one
 * replaces the folder that the first is filling, dependencies and all, with a link to the clone, which is then deleted.
 * This puts a folder and the dependencies back, for the first to unpack into.
 */
function mendGlobalGitInstall({ _PACOTE_NO_PREPARE_: preparingClone, npm_config_global_prefix: prefix }) {
  if (!preparingClone || !prefix) return;
  const target = join(prefix, 'lib', 'node_modules', readJson('package.json').name);
  if (!existsSync(target) || !lstatSync(target).isSymbolicLink() || realpathSync(target) !== realpathSync(root)) return;
  unlinkSync(target);
  mkdirSync(target);
  for (const [path, { dev }] of Object.entries(readJson('package-lock.json').packages)) {
    if (path && !dev && existsSync(join(root, path))) cpSync(join(root, path), join(target, path), { recursive: true });
  }
}

installPackages();
build();
mendGlobalGitInstall(process.env);
