import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { attempt, Failure } from '../base/errors.ts';
import { isInside } from '../base/is-inside.ts';
import { forFs, fromRaw, nameOf, toRaw } from '../base/raw-path.ts';
import { walk } from '../base/walk.ts';
import type { Confinement } from '../protocol/confinement.ts';
import type { ServiceSpec } from '../protocol/service.ts';
import { isSecretFileName, isSecretFolderName } from '../secrets/secret-files.ts';
import { isPublicCertificate } from '../secrets/secret-values.ts';
import { textOf } from './toolchains/openings.ts';

type Mask = Confinement['masks'][number];

const SCRIPT = /\.(?:[cm]?[jt]s|py|rb|sh|jar)$/;
const MANIFESTS = ['package.json', 'pyproject.toml'];
const DEPENDENCIES = ['node_modules', 'site-packages'];
const MAX_ENTRIES = 50_000;

/**
 * A service's argv as it works inside the sandbox, and what must be shown for that: the package that the program, or
 * the script that it is given, belongs to. A loose file is shown alone, since its neighbours could be anything.
 */
export function ownFiles(argv: readonly string[], env: NodeJS.ProcessEnv): { argv: string[]; shown: string[] } {
  const userHome = attempt(() => realpathSync.native(env.HOME || homedir())) ?? '/';
  const words = [...argv];
  const shown: string[] = [];
  const script = argv.findIndex((word, index) => index > 0 && SCRIPT.test(word));
  for (const index of [0, script]) {
    const word = argv[index] ?? '';
    if (!isAbsolute(word) || !attempt(() => statSync(word).isFile())) continue;
    const real = realpathSync.native(word);
    // A program keeps its name: by it a virtual environment's Python finds its packages.
    if (index > 0) words[index] = real;
    else if (!SCRIPT.test(real)) continue;
    const isPackage = (folder: string): boolean =>
      !isInside(folder, userHome) && MANIFESTS.some((name) => existsSync(join(folder, name)));
    const modules = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
    shown.push(modules ?? [dirname(real), dirname(dirname(real))].find(isPackage) ?? real);
  }
  return { argv: words, shown };
}

/** What a service may see: what commands see, read-only unless it `writes`, and `extra` without its secret files. */
export function serviceConfinement(
  forCommands: Confinement,
  { name, writes, hideCommitted }: ServiceSpec,
  extra: readonly string[],
  ownHome: string,
): Confinement {
  const tops = [...forCommands.readable, ...forCommands.writable].map(fromRaw);
  const isApart = (path: string): boolean => !tops.some((top) => isInside(top, path));
  const folders = extra.map((path) => checkedFolder(name, path, ownHome)).filter(isApart);
  const committed = hideCommitted
    ? [...forCommands.anchored.filter((path) => nameOf(path) === '.git'), ...hideCommitted.map(toRaw)]
    : [];
  const found = [
    ...forCommands.masks,
    ...folders.flatMap((folder) => secretsBelow(name, folder, (path) => isApart(path) && !isInside(ownHome, path))),
    ...committed.flatMap((path) => {
      const stats = attempt(() => lstatSync(forFs(path)));
      return stats && !stats.isSymbolicLink() ? [{ path, folder: stats.isDirectory() }] : [];
    }),
  ];
  const masks = found.filter(({ path }) => !found.some((outer) => outer.path !== path && isInside(outer.path, path)));
  // `writable` stays, under a read-only mount, since it also says whose programs must not run outside the sandbox.
  const access = writes ? forCommands : { ...forCommands, anchored: [], readOnly: forCommands.writable, key: '' };
  // The kernel drops a mount whose file is replaced.
  const identities = masks.map(({ path }) => {
    const stats = attempt(() => lstatSync(forFs(path)));
    return `${path}:${stats?.ino}:${stats?.birthtimeMs}`;
  });
  const readable = [...forCommands.readable, ...folders.map(toRaw)];
  // Nothing can be mounted inside a mask.
  const readOnly = access.readOnly.filter((path) => !masks.some((mask) => mask.folder && isInside(mask.path, path)));
  return { ...access, readOnly, readable, masks, key: JSON.stringify([access.key, readable, identities]) };
}

function checkedFolder(name: string, path: string, ownHome: string): string {
  const real = attempt(() => realpathSync.native(path));
  if (real === undefined) throw new Failure(`${name} is granted ${path}, which does not exist. Correct its entry.`);
  const isSystem = ['/proc', '/sys', '/dev'].some((folder) => isInside(folder, real) || isInside(real, folder));
  if (
    isSystem ||
    isInside(ownHome, real) ||
    real.split('/').some(isSecretFolderName) ||
    isSecretFileName(basename(real))
  )
    throw new Failure(`${name} is granted ${path}, which no sandboxed program may see. Take it out of its entry.`);
  return real;
}

function secretsBelow(name: string, top: string, counts: (path: string) => boolean): Mask[] {
  if (DEPENDENCIES.includes(basename(top))) return [];
  const isClosed = (folder: string): boolean => isSecretFolderName(folder) || folder === '.git';
  const masks: Mask[] = [];
  let entries = 0;
  for (const [path, entry] of walk(top, (folder) => !isClosed(folder) && !DEPENDENCIES.includes(folder))) {
    if (++entries > MAX_ENTRIES) {
      throw new Failure(
        `${top} holds over ${MAX_ENTRIES} files, too many to check for secrets. Grant ${name} a smaller folder.`,
      );
    }
    // A socket connects also through a read-only mount.
    const isHidden = entry.isDirectory()
      ? isClosed(entry.name)
      : entry.isSocket() ||
        entry.isFIFO() ||
        (entry.isFile() && isSecretFileName(entry.name) && !isPublicCertificate(textOf(path)));
    if (isHidden && counts(path)) masks.push({ path: toRaw(path), folder: entry.isDirectory() });
  }
  return masks;
}
