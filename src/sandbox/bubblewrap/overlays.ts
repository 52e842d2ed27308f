import { mkdirSync } from 'node:fs';
import { toRaw } from '../../base/raw-path.ts';
import type { Cache } from '../toolchains/toolchains.ts';

/**
 * The ways to show the user's caches, best first. With the first two a cache takes writes, and keeps them in memory.
 *
 * - `overlay`: bubblewrap mounts an overlay itself, which it can from 0.11.
 * - `outer-overlay`: an outer bubblewrap only makes a mount namespace, in which `mount` lays the overlays, and the
 *   sandbox starts inside that.
 * - `read-only`: for a kernel before 5.11, or a security module that forbids both.
 */
export const CACHE_MODES = ['overlay', 'outer-overlay', 'read-only'] as const;
export type CacheMode = (typeof CACHE_MODES)[number];

/** `$1` is an empty folder. The lower layer is named as `.`, since a path could hold the commas of an option list. */
const LAY_OVERLAYS = `
layers=$1; shift
exec 9<"$layers" || exit
for (( i = 0; ; i++ )); do
  [[ $1 == -- ]] && break
  cd -- "$1" || exit
  mount -t overlay -o "userxattr,lowerdir=.,upperdir=/proc/self/fd/9/$i/upper,workdir=/proc/self/fd/9/$i/work" \\
    overlay "$1" || exit
  shift
done
cd / && exec "\${@:2}" 9<&-`;

/** bubblewrap's arguments for one cache, if it is shown at all. */
export function cacheMount({ path, servesReadOnly }: Cache, mode: CacheMode): string[] {
  const raw = toRaw(path);
  if (mode === 'overlay') return ['--overlay-src', raw, '--tmp-overlay', raw];
  if (mode === 'outer-overlay') return ['--bind', raw, raw];
  return servesReadOnly ? ['--ro-bind', raw, raw] : [];
}

/** The arguments of the outer bubblewrap, up to the program that it starts once every cache lies under an overlay. */
export function outerOverlay(caches: readonly Cache[], emptyFolder: string): string[] {
  mkdirSync(emptyFolder, { recursive: true });
  const layers = caches.flatMap((_, index) => [`${emptyFolder}/${index}/upper`, `${emptyFolder}/${index}/work`]);
  return [
    ...['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL', '--die-with-parent', '--dev-bind', '/', '/'],
    ...['--tmpfs', emptyFolder, ...layers.flatMap((folder) => ['--dir', folder])],
    ...['--setenv', 'PATH', '/usr/bin:/bin', '/bin/bash', '--norc', '-c', LAY_OVERLAYS, 'overlays', emptyFolder],
    ...caches.map(({ path }) => path),
    '--',
  ];
}
