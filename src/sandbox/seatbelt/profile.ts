import { dirname } from 'node:path';
import { fromRaw } from '../../base/raw-path.ts';
import type { Confinement } from '../../protocol/confinement.ts';

/** Not `/System` whole: `/System/Volumes/Data` is a second name for all of the user's files. */
export const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/opt', '/nix/store', '/private/etc'],
  ...['/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot/Cryptexes'],
  ...['/Library/Apple', '/Library/Developer', '/Library/Frameworks', '/Library/Java', '/Applications/Xcode.app'],
  ...['/private/var/db/dyld', '/private/var/db/timezone', '/private/var/select'],
];
/** Inside those: the keychain's files, and the data of Homebrew's servers. */
const PRIVATE_IN_SYSTEM = ['/System/Library/Keychains', '/opt/homebrew/var', '/usr/local/var'];

/** Nothing here reaches the keychain, the pasteboard, the name resolver, or the service that opens applications. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64")
  (sysctl-name "kern.version" "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write-data (literal "/dev/stdin") (literal "/dev/stdout") (literal "/dev/stderr"))`;

/** With the network shared: name lookups and certificate checks, which are services on macOS. */
const OPEN_NETWORK = `(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))`;

export interface Access {
  confinement: Confinement;
  /** Read-only, beside the system and the project. */
  shown: readonly string[];
  hidden: readonly string[];
  /** Writable, beside the project. */
  scratch: readonly string[];
  /** bugbuster's own folder, which holds the scratch folders. */
  home: string;
  /** Read-only, inside that. */
  shared: string;
  /** Otherwise loopback alone is open, less the `closed` ports, of which the `open` ones are excepted. */
  network: 'shared' | { closed: readonly number[]; open: readonly number[] };
}

export interface Profile {
  text: string;
  /** The values of `P0`, `P1` and so on. A path is only ever a parameter, so no name can change the rules. */
  paths: string[];
}

/** The rules for `sandbox-exec`. Of those that match, the last one holds. */
export function seatbeltProfile({ confinement, shown, hidden, scratch, home, shared, network }: Access): Profile {
  const paths = new Map<string, number>();
  const rule = (head: string, kind: 'subpath' | 'literal', list: readonly string[]): string[] => {
    const filters = [...new Set(list)].map((path) => {
      if (!paths.has(path)) paths.set(path, paths.size);
      return `(${kind} (param "P${paths.get(path)}"))`;
    });
    // A rule with no filter would match everything.
    return filters.length > 0 ? [`(${head} ${filters.join(' ')})`] : [];
  };
  const writable = confinement.writable.map(fromRaw);
  const readOnly = confinement.readOnly.map(fromRaw);
  const masks = confinement.masks.map(({ path }) => fromRaw(path));
  // Rules go by path, so a protected file must not get a new one by the renaming of a folder above it.
  const pinned = [...writable, ...scratch, ...confinement.anchored.map(fromRaw), ...readOnly, ...masks].flatMap(
    upwards,
  );
  const read = 'file-read* file-map-executable';
  const lines = [
    BASE,
    ...rule(`allow ${read}`, 'subpath', [...SYSTEM, ...shown, ...confinement.readable.map(fromRaw), ...writable]),
    ...rule('allow file-write*', 'subpath', writable),
    ...rule(`deny ${read} file-write*`, 'subpath', [home, ...PRIVATE_IN_SYSTEM]),
    ...rule(`allow ${read}`, 'subpath', [shared, ...scratch]),
    ...rule('allow file-write*', 'subpath', scratch),
    // Resolving a path into the scratch folder looks at each folder above it.
    ...rule('allow file-read-metadata', 'literal', [shared, ...scratch].flatMap(upwards)),
    // A hard link would give a read-only or hidden file a name that no rule covers.
    '(deny file-link)',
    ...rule('allow file-link', 'subpath', [...writable, ...scratch]),
    ...rule('deny file-write* file-link', 'subpath', [...readOnly, ...masks, ...hidden]),
    ...rule('deny file-read-data file-read-xattr file-map-executable file-clone', 'subpath', [...masks, ...hidden]),
    ...rule('deny file-write-unlink', 'literal', pinned),
    ...(network === 'shared' ? [OPEN_NETWORK] : loopback(network.closed, network.open)),
  ];
  return { text: lines.join('\n'), paths: [...paths.keys()] };
}

function loopback(closed: readonly number[], open: readonly number[]): string[] {
  const ports = [...new Set(closed)].filter((port) => Number.isInteger(port) && !open.includes(port));
  return [
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    // By the remote end: every connection has a local end on this machine.
    '(allow network-outbound (remote ip "localhost:*"))',
    ...ports.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
  ];
}

function upwards(path: string): string[] {
  return path === '/' ? [] : [path, ...upwards(dirname(path))];
}
