import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { entriesOf } from '../toolchains/openings.ts';

// Commands have no capabilities, but as root they still own the system's files, and an owner needs none.

const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'];
/** Where settings are kept, each with the depth to look to. Programs and libraries are too many to look at. */
const SETTINGS = { '/etc': 20, '/usr/etc': 20, '/usr/local/etc': 20, '/opt': 2 };
/** Thousands of public files. */
const PUBLIC = /^\/etc\/(?:alternatives|ssl\/certs|fonts)$/;

export const isRoot = (): boolean => process.getuid?.() === 0;

/** The files and folders that others may not read, such as `/etc/shadow`. */
export function rootOnlyFiles(): string[] {
  const below = (folder: string, depth: number): string[] =>
    entriesOf(folder).flatMap((entry) => {
      if (entry.isSymbolicLink()) return [];
      const path = `${folder}/${entry.name}`;
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats && (!(stats.mode & 0o004) || stats.isSocket())) return [path];
      return stats?.isDirectory() && depth > 1 && !PUBLIC.test(path) ? below(path, depth - 1) : [];
    });
  return Object.entries(SETTINGS).flatMap(([folder, depth]) => below(folder, depth));
}

/**
 * Device files for commands alone, where root can make those. A `chmod` of `/dev/null` would
 * otherwise change the machine's, and bubblewrap cannot mount a device read-only.
 */
export function privateDevices(home: string): [source: string, target: string][] {
  const folder = join(home, 'devices');
  if (!existsSync(folder)) {
    mkdirSync(folder, { recursive: true });
    spawnSync('/bin/cp', ['-R', ...DEVICES.map((name) => `/dev/${name}`), folder], { env: {} });
  }
  const isDevice = (name: string): boolean => attempt(() => lstatSync(join(folder, name)).isCharacterDevice()) === true;
  try {
    // On a file system that is mounted without devices they exist, and cannot be opened.
    if (isDevice('null')) writeFileSync(join(folder, 'null'), '');
    const names = DEVICES.filter(isDevice);
    for (const name of names) chmodSync(join(folder, name), 0o666);
    return names.map((name) => [join(folder, name), `/dev/${name}`]);
  } catch {
    return [];
  }
}
