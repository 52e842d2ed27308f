import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicMs } from '../base/clock.ts';
import { attempt } from '../base/errors.ts';
import { processStatus } from '../base/process-identity.ts';

export const GRACE_MS = 300;
/** Time for a command's last children, such as a `>(tee log)`, to end by themselves. */
export const LINGER_MS = 25;
const GIVE_UP_MS = 3000;

export interface Member {
  /** As this machine sees it. */
  pid: number;
  /** The job that it descends from: see `supervisor.ts`. */
  mark: number;
  stopped: boolean;
}

/** Empty where the process has ended in the meantime. */
const procFile = (pid: number, name: string): string =>
  attempt(() => readFileSync(`/proc/${pid}/${name}`, 'latin1')) ?? '';

function childrenOf(pid: number, threads: string[]): number[] {
  return threads.flatMap((thread) => procFile(pid, `task/${thread}/children`).match(/\d+/g) ?? []).map(Number);
}

/** Every live process of the sandbox but its first. This is read from outside, where no command can forge it. */
export function members(init: number): Member[] {
  const found: Member[] = [];
  const pids = childrenOf(init, [String(init)]);
  for (const pid of pids) {
    const threads = threadsOf(pid);
    pids.push(...childrenOf(pid, threads));
    found.push(...ifAlive(pid, threads));
  }
  return found;
}

/** The live processes of the whole machine that carry a mark. None where there is no `/proc`. */
export function markedWith(mark: number): Member[] {
  const pids = (attempt(() => readdirSync('/proc')) ?? []).map(Number);
  return pids.filter((pid) => pid > 0 && markOf(pid) === mark).flatMap((pid) => ifAlive(pid, threadsOf(pid)));
}

const threadsOf = (pid: number): string[] => attempt(() => readdirSync(`/proc/${pid}/task`)) ?? [];
const markOf = (pid: number): number => Number(/^Max file locks +\S+ +(\d+)/m.exec(procFile(pid, 'limits'))?.[1] ?? 0);

function ifAlive(pid: number, threads: string[]): Member[] {
  const state = processStatus(pid)?.[0];
  // A process whose main thread has ended looks dead while its other threads run on.
  if (state === undefined || (state === 'Z' && threads.length <= 1)) return [];
  return [{ pid, mark: markOf(pid), stopped: state === 'T' || state === 't' || state === 'Z' }];
}

export function processName(pid: number): string {
  return procFile(pid, 'comm').trim();
}

export function signalAll(targets: readonly Pick<Member, 'pid'>[], signal: NodeJS.Signals): void {
  for (const { pid } of targets) attempt(() => process.kill(pid, signal));
}

/** Signals what `find` gives until it gives nothing. False where that takes too long, as with a fork bomb. */
export async function signalUntilNone(find: () => Member[], signal: NodeJS.Signals): Promise<boolean> {
  const deadline = monotonicMs() + GIVE_UP_MS;
  for (let left = find(); left.length > 0; left = find()) {
    if (monotonicMs() > deadline) return false;
    signalAll(left, signal);
    await sleep(1);
  }
  return true;
}

/** Waits up to `ms` for `find` to give nothing. */
export async function waitForNone(find: () => Member[], ms: number): Promise<Member[]> {
  const deadline = monotonicMs() + ms;
  let left = find();
  for (; left.length > 0 && monotonicMs() < deadline; left = find()) await sleep(2);
  return left;
}

/** Asks first, so that git and its like can remove their lock files, and then insists. */
export async function terminate(find: () => Member[]): Promise<boolean> {
  signalAll(find(), 'SIGTERM');
  await waitForNone(find, GRACE_MS);
  return signalUntilNone(find, 'SIGKILL');
}
