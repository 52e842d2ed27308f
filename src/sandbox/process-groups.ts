import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { closeSync, existsSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, BackgroundJob, Exit, Job } from './backend.ts';
import {
  GRACE_MS,
  LINGER_MS,
  markedWith,
  processName,
  signalAll,
  signalUntilNone,
  waitForNone,
} from './process-tree.ts';

/** How long to wait for output from a process that could not be found, and still holds the pipe. */
const PIPE_MS = 100;

/**
 * Gives the command a real pipe for both streams, and marks it as `supervisor.ts` does. A watcher in a group of its
 * own ends all of it if descriptor 3 closes without a word, which means that bugbuster was killed. Runs on bash 3.2.
 */
const LAUNCHER = `mark=$1; shift
(set -m; {
  read -u 3 && exit
  kill -KILL -- -$$
  for round in {1..20}; do
    left=$(grep -ls "^Max file locks  *$mark " /proc/[0-9]*/limits | cut -d/ -f3)
    [[ $left ]] || exit
    kill -KILL $left
  done
} &) >/dev/null 2>&1
exec 3<&-
[[ -f /dev/stdout ]] || exec > >(trap '' TERM; exec cat)
ulimit -x "$mark" 2>/dev/null
exec "$@" 2>&1`;

/** Puts whatever confines a job around its argv. `groups` are those of the background jobs. */
export type Wrap = (job: Job, groups: readonly number[]) => readonly string[];

interface Group {
  child: ChildProcess;
  mark: number;
}

/** Runs each job as a process group of its own. On Linux it also finds the descendants that have left the group. */
export class ProcessGroups implements Backend {
  readonly tmp: string;
  alive = true;
  readonly #env: Record<string, string>;
  readonly #wrap: Wrap;
  /** Each with the file that asks for its end: under Seatbelt one command cannot signal another. */
  readonly #background = new Map<Group, string>();
  /** Set while a job runs in the foreground. Only a service is paused or closed meanwhile. */
  #foreground?: Group;
  #started = 0;

  constructor(env: Record<string, string>, tmp: string, wrap: Wrap = ({ argv }) => argv) {
    this.#env = env;
    this.tmp = tmp;
    this.#wrap = wrap;
  }

  async run(job: Job, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<Exit> {
    const group = this.#spawn(job, 'pipe');
    this.#foreground = group;
    const { child, mark } = group;
    const drained = new Promise((resolve) => child.stdout?.on('data', onOutput).on('close', () => resolve(true)));
    const isDrained = (): Promise<unknown> => Promise.race([drained, sleep(PIPE_MS, false, { ref: false })]);
    let timer: NodeJS.Timeout | undefined;
    const onAbort = (): void => {
      signalGroup(group, 'SIGTERM');
      timer = setTimeout(() => signalGroup(group, 'SIGKILL'), GRACE_MS);
    };
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);
    try {
      const code = await exitOf(child);
      const leftovers = (await waitForNone(() => markedWith(mark), LINGER_MS)).map(({ pid }) => processName(pid));
      if (leftovers.length > 0) await signalUntilNone(() => markedWith(mark), 'SIGKILL');
      return { code, leftovers: (await isDrained()) || leftovers.length > 0 ? leftovers : ['a child process'] };
    } finally {
      clearTimeout(timer);
      this.#foreground = undefined;
      signal.removeEventListener('abort', onAbort);
      await this.#end(group);
      for (const [other, stopFile] of this.#background) if (existsSync(stopFile)) await this.#end(other);
    }
  }

  async start(job: Job): Promise<BackgroundJob> {
    const name = `job-${Date.now().toString(36)}${++this.#started}`;
    const log = join(this.tmp, `${name}.log`);
    const fd = openSync(log, 'ax', 0o600);
    const group = this.#spawn(job, fd);
    closeSync(fd);
    const forget = (): Promise<void> => this.#end(group);
    this.#background.set(group, join(this.tmp, `${name}.stop`));
    const exit = exitOf(group.child);
    exit.then(forget, forget);
    if (group.child.pid === undefined) await exit;
    return { log, stop: `touch "$TMPDIR/${name}.stop"` };
  }

  hasBackgroundJobs(): boolean {
    return this.#background.size > 0;
  }

  async pause(): Promise<() => void> {
    for (const group of this.#groups()) signalGroup(group, 'SIGSTOP');
    return () => {
      for (const group of this.#groups()) signalGroup(group, 'SIGCONT');
    };
  }

  async close(): Promise<void> {
    this.alive = false;
    for (const group of this.#groups()) await this.#end(group);
  }

  #groups(): Group[] {
    return [...this.#background.keys(), ...(this.#foreground ? [this.#foreground] : [])];
  }

  #spawn(job: Job, output: 'pipe' | number): Group {
    const mark = randomInt(2 ** 30, 2 ** 31);
    const groups = [...this.#background.keys()].flatMap(({ child }) => child.pid ?? []);
    const argv = ['--norc', '-c', LAUNCHER, 'bugbuster', String(mark), ...this.#wrap(job, groups)];
    const child = spawn('/bin/bash', argv, {
      cwd: job.cwd,
      env: { ...this.#env, ...job.env },
      detached: true,
      stdio: ['ignore', output, 'ignore', 'pipe'],
    });
    // The watcher may be gone already.
    child.stdio[3]?.on('error', () => {});
    return { child, mark };
  }

  async #end(group: Group): Promise<void> {
    signalGroup(group, 'SIGKILL');
    await signalUntilNone(() => markedWith(group.mark), 'SIGKILL');
    this.#background.delete(group);
    group.child.stdout?.destroy();
    const watcher = group.child.stdio[3] as Writable | undefined;
    watcher?.write('\n', () => watcher.destroy());
  }
}

function exitOf(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('exit', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });
}

function signalGroup({ child: { pid }, mark }: Group, signal: NodeJS.Signals): void {
  signalAll([...(pid ? [{ pid: -pid }] : []), ...markedWith(mark)], signal);
}
