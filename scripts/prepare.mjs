// npm runs this before it packs the checkout, and when it installs from a folder or a git URL.
import { cpSync, existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build, installPackages, readJson, root } from './setup.mjs';

/**
 * For a git URL, npm prepares a temporary clone with a second `npm install`, which inherits `--global`. That one
 * replaces the folder that the first is filling, dependencies and all, with a link to the clone, which is then deleted.
 * Where that has happened, this puts a folder back for the first to unpack into, and gives its path.
 */
function restoreGlobalFolder({ _PACOTE_NO_PREPARE_: preparingClone, npm_config_global_prefix: prefix }) {
  if (!preparingClone || !prefix) return undefined;
  const folder = join(prefix, 'lib', 'node_modules', readJson('package.json').name);
  const isLink = existsSync(folder) && lstatSync(folder).isSymbolicLink();
  if (!isLink || realpathSync(folder) !== realpathSync(root)) return undefined;
  unlinkSync(folder);
  mkdirSync(folder, { recursive: true });
  return folder;
}

function copyDependencies(folder) {
  for (const [path, { dev }] of Object.entries(readJson('package-lock.json').packages)) {
    if (path && !dev && existsSync(join(root, path))) cpSync(join(root, path), join(folder, path), { recursive: true });
  }
}

// First of all, since the other npm may still be writing through the link.
const restored = restoreGlobalFolder(process.env);
installPackages();
build();
if (restored) copyDependencies(restored);
