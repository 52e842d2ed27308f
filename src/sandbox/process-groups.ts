import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, BackgroundJob, Exit, Job } from './backend.ts';

const GRACE_MS = 300;
/** How long to wait for output from a process that left the group, and still holds the pipe. */
const PIPE_MS = 100;

/** Gives the command a real pipe for both streams, and ends its group if bugbuster is killed and descriptor 3 closes. */
const LAUNCHER = `{ read -u 3; kill -KILL 0; } >/dev/null 2>&1 &
exec 3<&-; [[ -f /dev/stdout ]] || exec > >(exec cat); exec "$@" 2>&1`;

/** Runs each job as a process group of its own. `wrap` puts whatever confines it, if anything, around its argv. */
export class ProcessGroups implements Backend {
  readonly tmp: string;
  alive = true;
  readonly #env: Record<string, string>;
  readonly #wrap: (argv: readonly string[]) => string[];
  readonly #background = new Set<ChildProcess>();

  constructor(env: Record<string, string>, tmp: string, wrap: (argv: readonly string[]) => string[] = Array.from) {
    this.#env = env;
    this.tmp = tmp;
    this.#wrap = wrap;
  }

  async run(job: Job, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<Exit> {
    const child = this.#spawn(job, 'pipe');
    const drained = new Promise((resolve) => child.stdout?.on('data', onOutput).on('close', resolve));
    let timer: NodeJS.Timeout | undefined;
    const onAbort = (): void => {
      signalGroup(child, 'SIGTERM');
      timer = setTimeout(() => signalGroup(child, 'SIGKILL'), GRACE_MS);
    };
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);
    try {
      const code = await exitOf(child);
      const whole = await Promise.race([drained.then(() => true), sleep(PIPE_MS, false)]);
      return { code, leftovers: whole ? [] : ['a child process'] };
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
      end(child);
    }
  }

  async start(job: Job): Promise<BackgroundJob> {
    const log = join(this.tmp, `job-${Date.now().toString(36)}${this.#background.size}.log`);
    const fd = openSync(log, 'wx', 0o600);
    const child = this.#spawn(job, fd);
    closeSync(fd);
    const forget = (): void => {
      this.#background.delete(child);
      end(child);
    };
    this.#background.add(child);
    const exit = exitOf(child);
    exit.then(forget, forget);
    return { pid: child.pid ?? (await exit), log };
  }

  hasBackgroundJobs(): boolean {
    return this.#background.size > 0;
  }

  async pause(): Promise<() => void> {
    for (const child of this.#background) signalGroup(child, 'SIGSTOP');
    return () => {
      for (const child of this.#background) signalGroup(child, 'SIGCONT');
    };
  }

  async close(): Promise<void> {
    this.alive = false;
    for (const child of this.#background) end(child);
  }

  #spawn({ argv, cwd, env }: Job, output: 'pipe' | number): ChildProcess {
    return spawn('/bin/bash', ['--norc', '-c', LAUNCHER, 'bugbuster', ...this.#wrap(argv)], {
      cwd,
      env: { ...this.#env, ...env },
      detached: true,
      stdio: ['ignore', output, 'ignore', 'pipe'],
    });
  }
}

function exitOf(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('exit', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });
}

function end(child: ChildProcess): void {
  signalGroup(child, 'SIGKILL');
  for (const stream of child.stdio) stream?.destroy();
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // The whole group has ended already.
  }
}
