import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import { fromRaw } from '../../base/raw-path.ts';
import { hasTokenShape } from '../../secrets/token-shapes.ts';
import type { Setting } from '../backend.ts';
import { carriedSettings, goSettings } from './carried-settings.ts';
import { knownPlaces } from './known-places.ts';
import { entriesOf, Openings, textOf } from './openings.ts';
import { Programs } from './programs.ts';

export interface Cache {
  path: string;
  /** Whether it is worth showing where it can only be read-only. */
  servesReadOnly: boolean;
}

/** What commands may use of this machine, beyond the system folders. All paths are real ones. */
export interface Toolchains {
  userHome: string;
  /** Files and folders, read-only. */
  shown: string[];
  /** Readable, and writable in appearance only: the real ones stay unchanged. */
  caches: Cache[];
  /** Symlinks that lead to those and lie outside them, each with its target. */
  links: Map<string, string>;
  /** Credential files inside those, or inside the system folders. */
  hidden: string[];
  /** Empty folders that tools can write to, besides the home folder. */
  workFolders: string[];
  /** Settings files with the credentials left out, by the path at which tools look for them. */
  files: Map<string, string>;
  env: Record<string, string>;
}

const INSTALLATIONS = ['VIRTUAL_ENV', 'CONDA_PREFIX', 'JAVA_HOME', 'GOROOT', 'M2_HOME', 'MAVEN_HOME', 'GRADLE_HOME'];
const CERTIFICATES = ['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'PIP_CERT'];
const CREDENTIAL = /:\/\/[^\s/]*@|extraheader|_auth|token|passw|passphrase|secret|api_?key|"env_vars"/i;

/** `system` are the folders that commands see in any case. */
export function findToolchains(setting: Setting, system: readonly string[]): Toolchains {
  const real = (path: string): string => (existsSync(path) && attempt(() => realpathSync.native(path))) || path;
  const namedHome = setting.env.HOME || homedir();
  const userHome = real(namedHome);
  const { readable, writable } = setting.confinement;
  const closed = [real(setting.home), setting.root, ...[...readable, ...writable].map(fromRaw)];
  const openings = new Openings({ guarded: [userHome, ...closed], closed, system });
  const go = goSettings(setting.env, userHome);
  const env = { ...go, ...setting.env };
  const places = knownPlaces(env, userHome, process.platform === 'darwin');

  for (const path of places.installed.flatMap(expand)) openings.open(path);
  const programs = new Programs(openings);
  const folders = [
    ...(env.PATH ?? '').split(':'),
    ...INSTALLATIONS.flatMap((name) => (env[name] ? [join(env[name], 'bin')] : [])),
    ...(env.CONDA_EXE ? [dirname(env.CONDA_EXE)] : []),
    dirname(process.execPath),
  ];
  for (const folder of folders) programs.openFolder(folder);
  for (const name of CERTIFICATES) {
    const found = openings.find(env[name]);
    if (found?.stats.isFile() && (openings.shows(found.real) || !textOf(found.real).includes('PRIVATE KEY'))) {
      openings.open(env[name]);
    }
  }

  const cachesIn = (patterns: string[], servesReadOnly: boolean): Cache[] =>
    patterns.flatMap(expand).flatMap((path) => {
      const found = openings.find(path);
      if (!found?.stats.isDirectory()) return [];
      openings.keepLinks(found);
      return [{ path: found.real, servesReadOnly }];
    });
  const caches = [...cachesIn(places.buildCaches, true), ...cachesIn(places.writtenCaches, false)];
  const isShown = (path: string): boolean => openings.shows(path) || caches.some((cache) => isInside(cache.path, path));
  const shownOf = (patterns: string[]): string[] =>
    patterns.flatMap(expand).flatMap((path) => {
      const found = openings.find(path);
      return found && isShown(found.real) ? [found.real] : [];
    });
  const suspect = shownOf([...places.suspect, ...programs.suspect]).filter(holdsCredential);
  const isFree = (path: string): boolean =>
    isAbsolute(path) &&
    ![path, real(dirname(path))].some(isShown) &&
    !closed.some((folder) => isInside(folder, path)) &&
    ![...openings.links.keys()].some((link) => isInside(link, path));

  const shown = [...openings.paths];
  const outsideHome = places.workFolders.filter((path) => !isInside(userHome, path) && !isInside(namedHome, path));
  const workFolders = outsideHome.filter((path) => isFree(path) && openings.find(path)?.real === path);
  return {
    userHome,
    shown: shown.filter((path) => !shown.some((outer) => outer !== path && isInside(outer, path))),
    caches,
    links: new Map([...openings.links].filter(([link]) => !isShown(link))),
    hidden: [...new Set([...programs.hidden, ...shownOf(places.credentials), ...suspect])],
    workFolders: [...new Set(workFolders)],
    files: new Map([...carriedSettings(env, userHome, places)].filter(([path]) => isFree(path))),
    env: {
      ...go,
      pnpm_config_store_dir: places.pnpmStore,
      // Java takes the home folder from the user database. And Maven disowns what it once fetched through a mirror
      // that it no longer knows of, as the mirror is named in its hidden settings.
      MAVEN_OPTS: `${/\s/.test(userHome) ? '' : `-Duser.home=${userHome} `}-Daether.enhancedLocalRepository.trackingFilename=_sandbox.repositories`,
      GRADLE_USER_HOME: places.gradleHome,
    },
  };
}

function holdsCredential(path: string): boolean {
  const text = textOf(path).replace(/<!--[\s\S]*?-->/g, '');
  return CREDENTIAL.test(text) || hasTokenShape(text);
}

function expand(pattern: string): string[] {
  const [, before, choices, after] = /^(.*)\{(.*)\}(.*)$/.exec(pattern) ?? [];
  if (choices !== undefined) return choices.split(',').flatMap((choice) => expandStars(`${before}${choice}${after}`));
  return expandStars(pattern);
}

function expandStars(pattern: string): string[] {
  const [first = '', ...rest] = pattern.split('/*');
  const below = (folder: string, tail: string): string[] =>
    entriesOf(folder).map(({ name }) => `${folder}/${name}${tail}`);
  return rest.reduce((folders, tail) => folders.flatMap((folder) => below(folder, tail)), [first]);
}
