import { spawnSync } from 'node:child_process';
import { Failure } from '../../base/errors.ts';

/** The local ports of the TCP listeners and unconnected UDP sockets in the output of macOS's `netstat -an`. */
export function portsInNetstat(text: string): number[] {
  const sockets = text.matchAll(/^(?:tcp|udp)\d*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\*\.\*/gm);
  return [...new Set([...sockets].map((match) => Number(match[1])))];
}

/** The same, in the output of `lsof -Fn`. */
export function portsInLsof(text: string): number[] {
  return [...text.matchAll(/^n[^>\n]*:(\d+)$/gm)].map((match) => Number(match[1]));
}

/** macOS has one loopback for all. These are its ports that belong to others than the given process groups. */
export function foreignPorts(ownGroups: readonly number[]): number[] {
  const options = { encoding: 'utf8', env: {}, timeout: 10_000, maxBuffer: 64 * 1024 ** 2 } as const;
  const all = spawnSync('/usr/sbin/netstat', ['-an'], options);
  if (all.status !== 0 || !/^tcp/m.test(all.stdout)) {
    throw new Failure(
      'The ports of your own servers could not be listed, so they cannot be closed. Check `netstat -an`.',
    );
  }
  const lsof = ['-nP', '-a', '-i', '-g', ownGroups.join(','), '-Fn'];
  const own = ownGroups.length > 0 ? portsInLsof(spawnSync('/usr/sbin/lsof', lsof, options).stdout ?? '') : [];
  return portsInNetstat(all.stdout).filter((port) => !own.includes(port));
}
