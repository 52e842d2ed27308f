import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isSecretFileName } from '../../secrets/secret-files.ts';
import { entriesOf, type Openings, textOf } from './openings.ts';

const PROGRAM_FOLDER = /^(?:\.?s?bin|shims|condabin)$/;
const LIBRARIES = ['lib', 'lib64', 'libexec', 'include'];
/** What else an installation needs, by a name in it that shows its kind. */
const PARTS_BY_MARKER: Record<string, readonly string[]> = {
  'pyvenv.cfg': ['pyvenv.cfg', 'share'],
  'conda-meta': ['conda-meta', 'share', 'ssl', 'envs', 'x86_64-conda-linux-gnu', 'aarch64-conda-linux-gnu'],
  // A JDK, Maven, Go and Homebrew.
  release: ['release', 'conf', 'jmods', 'jre'],
  boot: ['boot', 'conf'],
  'go.env': ['go.env', 'VERSION', 'pkg', 'src'],
  Cellar: ['Cellar', 'opt', 'share'],
};
const CREDENTIALS_IN_INSTALLATION = ['conf/settings.xml', 'conda-meta/state', 'lib/node_modules/npm/npmrc'];
/** A folder on PATH with another name and more entries than this is no folder of programs. */
const MAX_LOOSE_ENTRIES = 100;
/** Under WSL, PATH names Windows folders, which are slow to read and whose programs cannot run in a sandbox. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

/** Opens the programs on PATH and what they load, and no more: a folder on PATH may lie among private files. */
export class Programs {
  readonly hidden: string[] = [];
  /** To be hidden if they hold a credential. */
  readonly suspect: string[] = [];
  readonly #openings: Openings;
  readonly #seen = new Set<string>();

  constructor(openings: Openings) {
    this.#openings = openings;
  }

  openFolder(path: string): void {
    const found = WINDOWS_DRIVE.test(path) ? undefined : this.#openings.find(path);
    if (!found?.stats.isDirectory()) return;
    const { real } = found;
    this.#openings.keepLinks(found);
    if (this.#seen.has(real)) return;
    this.#seen.add(real);
    // The system's own folders are large, and their links stay within the system.
    if (/^\/(?:usr\/)?s?bin$|^\/nix\//.test(real)) return;

    const entries = entriesOf(real);
    if (!this.#openings.shows(real) && !PROGRAM_FOLDER.test(basename(real))) {
      if (entries.length > MAX_LOOSE_ENTRIES) return;
      for (const { name } of entries) this.#openProgram(join(real, name));
      if (!existsSync(join(real, '.git'))) this.#openParts(real);
      return;
    }
    const isNew = !this.#openings.shows(real);
    this.#openings.open(real);
    if (basename(real) === 'bin' && this.#isInstallation(dirname(real))) this.#openParts(dirname(real));
    for (const entry of entries) {
      const { name } = entry;
      const isPrivate = isSecretFileName(name) || (isNew && name.startsWith('.') && !name.endsWith('-wrapped'));
      const isExtra = entry.isDirectory() ? isNew && !LIBRARIES.includes(name) : !entry.isFile();
      if (entry.isSymbolicLink()) this.#openProgram(join(real, name));
      else if (isPrivate || isExtra) this.hidden.push(join(real, name));
    }
  }

  #openProgram(path: string): void {
    const found = this.#openings.find(path);
    if (!found?.stats.isFile() || !(found.stats.mode & 0o111)) return;
    const { real } = found;
    if ([path, real].some((name) => isSecretFileName(basename(name)))) return;
    this.#openings.keepLinks(found);
    if (this.#openings.shows(real)) return;
    const folder = dirname(real);
    const modules = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
    if (modules) this.#openings.open(modules);
    else if (basename(folder) === 'bin' && this.#isInstallation(dirname(folder))) this.openFolder(folder);
    this.#openings.open(real);
  }

  /** The `lib` of a checkout is someone's source code, and that of the home folder could be anything. */
  #isInstallation(prefix: string): boolean {
    const hasLibraries = existsSync(join(prefix, 'lib')) || existsSync(join(prefix, 'libexec'));
    const isPlain = basename(prefix) === '.local' || this.#openings.find(prefix) !== undefined;
    return hasLibraries && isPlain && !existsSync(join(prefix, '.git'));
  }

  #openParts(prefix: string): void {
    const names = new Set(entriesOf(prefix).map(({ name }) => name));
    const marked = Object.entries(PARTS_BY_MARKER).flatMap(([marker, parts]) => (names.has(marker) ? parts : []));
    for (const name of [...LIBRARIES, ...marked].filter((part) => names.has(part))) {
      const wasShown = this.#openings.shows(join(prefix, name));
      const real = this.#openings.open(join(prefix, name));
      if (wasShown || !real) continue;
      for (const entry of entriesOf(real)) {
        const isSecret = isSecretFileName(entry.name) && name !== 'ssl' && entry.isFile();
        if (isSecret || entry.isSocket()) this.hidden.push(join(real, entry.name));
      }
    }
    this.suspect.push(...CREDENTIALS_IN_INSTALLATION.map((name) => join(prefix, name)));
    if (names.has('envs')) this.suspect.push(`${prefix}/envs/*/{.condarc,pip.conf,conda-meta/state}`);
    if (names.has('envs')) this.suspect.push(`${prefix}/envs/*/etc/conda/activate.d/*`);
    if (!names.has('pyvenv.cfg')) return;
    const base = /^home *= *(.+)/m.exec(textOf(join(prefix, 'pyvenv.cfg')))?.[1];
    if (base && basename(base.trim()) === 'bin') this.openFolder(base.trim());
  }
}
