import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { monotonicMs } from '../../../base/clock.ts';
import { ifExists } from '../../../base/errors.ts';

const SAMPLE_MS = 250;
/** Other programs may use this much of a core before it counts as taken. */
const TOLERATED_LOAD = 0.3;

/** The most threads that this process could ever run at once. */
export function threadLimit(physicalCores: number): number {
  const [quota, period] = (ifExists(() => readFileSync('/sys/fs/cgroup/cpu.max', 'utf8')) ?? '').split(' ');
  const containerCores = Number(quota) / Number(period) || Number.POSITIVE_INFINITY;
  return Math.max(1, Math.floor(Math.min(physicalCores, availableParallelism(), containerCores)));
}

/** The processor time that was idle or ours, and so could all have been ours. */
function sample(): { at: number; availableMs: number } {
  const { user, system } = process.cpuUsage();
  const idle = cpus().reduce((sum, { times }) => sum + times.idle, 0);
  return { at: monotonicMs(), availableMs: idle + (user + system) / 1000 };
}

/**
 * llama.cpp's threads spin while they wait for each other, so one that shares its core with a build or a test run
 * stalls them all. This keeps their number to the cores that are free, until the function that it gives is called.
 */
export function followFreeCores(limit: number, setThreads: (count: number) => void): () => void {
  let before = sample();
  const timer = setInterval(() => {
    const now = sample();
    const free = (now.availableMs - before.availableMs) / (now.at - before.at);
    setThreads(Math.max(1, Math.min(limit, Math.floor(free + TOLERATED_LOAD))));
    before = now;
  }, SAMPLE_MS);
  return () => clearInterval(timer);
}
