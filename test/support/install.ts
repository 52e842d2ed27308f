import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json';

const root = join(import.meta.dirname, '../..');

export function linkPackage(folder, name) {
  mkdirSync(join(folder, 'node_modules', name, '..'), { recursive: true });
  symlinkSync(join(root, 'node_modules', name), join(folder, 'node_modules', name));
}

/** Puts the built package and its dependencies in a folder's `node_modules`, and gives the path of its `dist`. */
export function installIn(folder) {
  const installed = join(folder, 'node_modules', manifest.name);
  for (const name of ['dist', 'package.json']) cpSync(join(root, name), join(installed, name), { recursive: true });
  for (const name of Object.keys(manifest.dependencies)) linkPackage(folder, name);
  return join(installed, 'dist');
}
