import { readFileSync } from 'node:fs';
import { codeOf } from './errors.ts';

/** The fields of `/proc/<pid>/stat` from the state on, or `undefined` where the process is gone. */
export function processStatus(pid: number): string[] | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  } catch {
    return undefined;
  }
}

/** Names a process. On Linux it includes the start time, so that a reused process id is not mistaken for it. */
export function processIdentity(pid: number = process.pid): string {
  const status = processStatus(pid);
  return `${pid}:${status?.[0] === 'Z' ? 'ended' : (status?.[19] ?? '')}`;
}

export function isRunning(identity: string): boolean {
  const pid = Number.parseInt(identity, 10);
  if (!(pid > 0)) return false;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) !== 'EPERM') return false;
  }
  return processIdentity(pid) === identity;
}
