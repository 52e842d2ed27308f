import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { createWorld } from '../test/support/world.ts';

export interface Figure {
  figure: string;
  value: number;
  unit: string;
}

export type World = Awaited<ReturnType<typeof createWorld>>;

export interface Timed {
  total: number;
  firstRequest: number;
  /** From each reply to the next request. */
  steps: number[];
  /** The main process's peak, in MiB, as of its last request. */
  peak: number;
}

export const ms = (figure: string, value: number): Figure => ({ figure, value, unit: 'ms' });

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export function fill(folder: string, files: number): void {
  for (let n = 0; n < files; n++) {
    const part = join(folder, `area${Math.floor(n / 2000)}`, `part${Math.floor(n / 40)}`);
    if (n % 40 === 0) mkdirSync(part, { recursive: true });
    writeFileSync(join(part, `file${n}.js`), `export const value${n} = ${n};\n`.repeat(20));
  }
  // Or the disk would still be busy with these while it is being timed.
  execFileSync('sync');
}

export async function stopwatch<T>(work: () => Promise<T>): Promise<[ms: number, result: T]> {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

/** Runs the built binary against a model that plays `steps` at once. Throws unless it and every call succeed. */
export async function timed(world: World, args: string[], steps: readonly object[] = []): Promise<Timed> {
  const arrivals: number[] = [];
  let peak = 0;
  const script = [...steps, { text: 'Done.', calls: [] }].map((step, index) => () => {
    arrivals.push(performance.now());
    world.model.requests.length = 0;
    if (index === steps.length)
      peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${run.child.pid}/status`, 'utf8'))?.[1]);
    return step;
  });
  world.model.play(script);
  const start = performance.now();
  const run = world.start(args);
  const { code, stdout, stderr } = await run.done;
  const total = performance.now() - start;
  if (code !== 0 || /"status":"(?:refused|failed)"/.test(stdout))
    throw new Error(`${args}: ${stderr}${stdout.slice(-1000)}`);
  const gaps = arrivals.slice(1).map((time, index) => time - (arrivals[index] ?? 0));
  return { total, firstRequest: (arrivals[0] ?? 0) - start, steps: gaps, peak: peak / 1024 };
}
