import { chmodSync, cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import lock from '../../package-lock.json';

const root = join(import.meta.dirname, '../..');

/**
 * Root's checkout, and its Node.js, may lie in a home that nobody else can enter. The tests that run as an ordinary user
 * get copies, in the folder that TEST_OPEN_INSTALL names.
 */
export default function setup() {
  if (process.getuid() !== 0) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'bugbuster-install-'));
  chmodSync(folder, 0o755);
  const packages = Object.keys(lock.packages).filter((path) => path && !lock.packages[path].dev);
  for (const path of ['dist', 'package.json', ...packages])
    if (existsSync(join(root, path))) cpSync(join(root, path), join(folder, 'bugbuster', path), { recursive: true });
  cpSync(process.execPath, join(folder, 'node/bin/node'));
  process.env.TEST_OPEN_INSTALL = folder;
  return () => rmSync(folder, { recursive: true });
}
