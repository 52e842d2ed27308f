import { existsSync, lstatSync, mkdirSync, readlinkSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, Failure } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import { childOf, forFs, fromRaw, nameOf, type RawPath, toRaw } from '../../base/raw-path.ts';
import type { Setting } from '../backend.ts';
import { commandEnvironment } from '../environment.ts';
import { gitSettings } from '../git-settings.ts';
import { findToolchains, type Toolchains } from '../toolchains/toolchains.ts';
import { isRoot, privateDevices, rootOnlyFiles } from './as-root.ts';
import { type CacheMode, cacheMount } from './overlays.ts';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/opt', '/nix/store'];
const MASK_TEXT = '# This file is hidden from commands by bugbuster.\n';
/** bubblewrap takes at most 9,000 arguments, and its start-up time grows with the square of the mounts. */
const MAX_MOUNTS = 2000;

/** Where the scratch folder's `shared` appears inside the sandbox, read-only. */
export const SHARED = '/run/bugbuster';

interface Mount {
  target: RawPath;
  args: string[];
}

const mount = (flag: string, target: RawPath, source: string = target): Mount => ({
  target,
  args: [flag, source, target],
});
const symlink = (path: string, target: string): Mount => mount('--symlink', toRaw(path), toRaw(target));
const emptyFolder = (path: string): Mount => ({ target: toRaw(path), args: ['--tmpfs', toRaw(path)] });

export const toolchainsFor = (setting: Setting): Toolchains => findToolchains(setting, SYSTEM);

/** The namespaces and system folders that every sandbox has. The root starts empty: see SECURITY.md. */
export function baseRecipe(shareNetwork: boolean, canDisableUserns: boolean): string[] {
  const system = SYSTEM.flatMap((path) => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
  });
  return [
    ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
    ...['--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())],
    ...(shareNetwork ? [] : ['--unshare-net']),
    ...(canDisableUserns ? ['--disable-userns'] : []),
    ...['--cap-drop', 'ALL', '--die-with-parent', '--new-session', '--as-pid-1'],
    ...system,
    ...['--proc', '/proc', '--dev', '/dev'],
    // Their owner needs no capability to write to these, so root could change the kernel's settings through them.
    ...['/proc/sys', '/proc/sysrq-trigger'].flatMap((path) => ['--ro-bind-try', path, path]),
  ];
}

/** The mounts and the environment for one confinement, as bubblewrap's arguments in raw bytes. */
export function projectRecipe(setting: Setting, toolchains: Toolchains, cacheMode: CacheMode): string[] {
  const { confinement, scratch } = setting;
  const { userHome } = toolchains;
  const shared = join(scratch, 'shared');
  const git = gitSettings(setting, userHome, `${SHARED}/gitignore`);
  mkdirSync(join(shared, 'empty'), { recursive: true });
  writeFileSync(join(shared, 'mask'), MASK_TEXT);
  writeFileSync(join(shared, 'mask.xml'), '<settings/>\n');
  writeFileSync(join(shared, 'gitconfig'), git.config);
  writeFileSync(join(shared, 'gitignore'), git.ignore);

  const standIns = [...toolchains.files].map(([path, text], index) => {
    writeFileSync(join(shared, `settings-${index}`), text);
    return symlink(path, `${SHARED}/settings-${index}`);
  });

  const mask = (path: RawPath, folder: boolean): Mount => {
    const file = path.endsWith('/settings.xml') ? 'mask.xml' : 'mask';
    return mount('--ro-bind', path, toRaw(join(shared, folder ? 'empty' : file)));
  };
  const caches = toolchains.caches.map((cache) => ({ target: toRaw(cache.path), args: cacheMount(cache, cacheMode) }));
  const ownHome = realpathSync.native(setting.home);
  const opened = [...SYSTEM, ...[...confinement.readable, ...confinement.writable].map(fromRaw)];
  const isLeftOut = (path: string): boolean =>
    caches.some(({ target, args }) => args.length === 0 && isInside(fromRaw(target), path));
  const holdsWork = (path: string): boolean =>
    [...opened.slice(SYSTEM.length), setting.root, userHome].some(
      (used) => isInside(path, used) || isInside(used, path),
    );
  const hidden = [
    ...toolchains.hidden.filter((path) => !isLeftOut(path)),
    ...(opened.some((folder) => isInside(folder, ownHome)) ? [ownHome] : []),
    ...(isRoot() ? rootOnlyFiles().filter((path) => !holdsWork(path)) : []),
  ];

  const inProject = [
    ...confinement.anchored.map((path) => mount('--bind', path)),
    ...confinement.readOnly.map((path) => mount('--ro-bind', path)),
    ...confinement.masks.map(({ path, folder }) => mask(path, folder)),
  ];
  if (inProject.length > MAX_MOUNTS) {
    throw new Failure(
      `The project has ${inProject.length} secret or read-only files, and the sandbox takes ${MAX_MOUNTS}. ` +
        'Narrow tools.allowed_dirs, or name harmless ones in security.allow_secrets.',
    );
  }
  for (const { target } of inProject) assertNoSymlink(target);
  inProject.push(...confinement.readOnly.filter((path) => nameOf(path) === 'node_modules').flatMap(toolCachesIn));

  const mounts: Mount[] = [
    mount('--bind', toRaw('/tmp'), toRaw(join(scratch, 'tmp'))),
    mount('--ro-bind', toRaw(SHARED), toRaw(shared)),
    ...[...(userHome === '/' ? [] : [userHome]), ...toolchains.workFolders].map(emptyFolder),
    ...toolchains.shown.map((path) => mount('--ro-bind', toRaw(path))),
    ...caches,
    ...(isRoot() ? privateDevices(setting.home) : []).map(([copy, path]) =>
      mount('--dev-bind', toRaw(path), toRaw(copy)),
    ),
    ...[...toolchains.links].map(([link, target]) => symlink(link, target)),
    ...standIns,
    ...(setting.shareNetwork ? nameServerMounts() : []),
    ...confinement.readable.map((path) => mount('--ro-bind', path)),
    ...confinement.writable.map((path) => mount('--bind', path)),
    ...hidden.map((path) => mask(toRaw(path), lstatSync(path).isDirectory())),
    ...inProject,
  ];
  for (const { target } of mounts) clearMountPoint(join(scratch, 'tmp'), fromRaw(target));

  const env = {
    ...commandEnvironment(setting.env, setting.passEnv, '/tmp'),
    ...toolchains.env,
    HOME: userHome,
    GIT_CONFIG_GLOBAL: `${SHARED}/gitconfig`,
  };
  return [
    // Outer folders first. The sort is stable, so of two mounts on one path the later, stricter one wins.
    ...mounts.sort((a, b) => a.target.length - b.target.length).flatMap(({ args }) => args),
    // The project's folder is there to start in, also where `allowed_dirs` opens only parts of it.
    ...['--dir', toRaw(setting.root), '--remount-ro', '/'],
    ...Object.entries(env).flatMap(([name, value]) => ['--setenv', name, toRaw(value)]),
  ];
}

/** Vite and others fail unless they can write to these, also where the packages beside them are read-only. */
function toolCachesIn(modules: RawPath): Mount[] {
  return ['.cache', '.vite', '.vite-temp'].flatMap((name) => {
    const path = childOf(modules, name);
    attempt(() => mkdirSync(forFs(path)));
    return attempt(() => lstatSync(forFs(path)))?.isDirectory() ? [{ target: path, args: ['--tmpfs', path] }] : [];
  });
}

/** `/etc/resolv.conf` is often a link into `/run`, which the sandbox does not have. */
function nameServerMounts(): Mount[] {
  const path = existsSync('/etc/resolv.conf') ? realpathSync.native('/etc/resolv.conf') : '/etc';
  return isInside('/etc', path) ? [] : [mount('--ro-bind', toRaw(path))];
}

/** bubblewrap follows a symlink in a mount's source, and before 0.12 in its target too. */
function assertNoSymlink(path: RawPath): void {
  if (realpathSync.native(forFs(path), 'latin1') !== path) {
    throw new Failure(`${fromRaw(path)} became a symbolic link while the sandbox was starting. Try again.`);
  }
}

/** Mount points under `/tmp` lie in a folder that commands write to, and one may have left a symlink on the way. */
function clearMountPoint(tmp: string, target: string): void {
  if (!target.startsWith('/tmp/')) return;
  let path = tmp;
  for (const part of target.split('/').slice(2)) {
    path = join(path, part);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) continue;
    if (stats) rmSync(path);
    return;
  }
}
