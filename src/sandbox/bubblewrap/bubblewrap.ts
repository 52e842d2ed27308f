import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { constants, existsSync, openSync, readSync } from 'node:fs';
import { type Server, Socket, type SocketConstructorOpts } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { codeOf, Failure } from '../../base/errors.ts';
import { findProgram } from '../../base/find-program.ts';
import { fromRaw } from '../../base/raw-path.ts';
import {
  type Backend,
  type BackgroundJob,
  type Endpoint,
  type Exit,
  type Job,
  NoSandbox,
  type Setting,
} from '../backend.ts';
import {
  LINGER_MS,
  type Member,
  members,
  processName,
  signalAll,
  signalUntilNone,
  terminate,
  waitForNone,
} from '../process-tree.ts';
import { CACHE_MODES, outerOverlay } from './overlays.ts';
import { baseRecipe, projectRecipe, toolchainsFor } from './recipe.ts';
import { CHANNEL_FD, encodeJob, FOREGROUND, OUTPUT_FD, SUPERVISOR } from './supervisor.ts';

const SHELL = ['bash', '--noprofile', '--norc', '-c'];
const START_TIMEOUT_MS = 60_000;
const KILLED = 137;

const HOW_TO_GET_ONE =
  '`bugbuster actions run install-sandbox` installs bubblewrap, and on Ubuntu 24.04 the AppArmor profile ' +
  'that lets it use user namespaces. Inside a container that forbids those, set `security.sandbox: container` in ' +
  'your own configuration to accept the container as the sandbox.';

/** Runs the plainest sandbox. Gives why it did not start, or `undefined` where it did. */
export function bubblewrapComplaint(
  program: string,
  shareNetwork: boolean,
  canDisableUserns: boolean,
): string | undefined {
  const args = [...baseRecipe(shareNetwork, canDisableUserns), 'true'];
  const { status, stderr } = spawnSync(program, args, { env: {}, timeout: 10_000, encoding: 'utf8' });
  return status === 0 ? undefined : stderr?.trim() || `exit ${status}`;
}

/** Starts one long-lived bubblewrap sandbox. Its commands share `/tmp` and loopback. */
export async function startBubblewrap(setting: Setting): Promise<Backend> {
  const program = findProgram('bwrap', setting.env, setting.confinement.writable.map(fromRaw));
  if (!program) throw new NoSandbox(`bubblewrap (bwrap) is not installed. ${HOW_TO_GET_ONE}`);
  const toolchains = toolchainsFor(setting);
  const launch = async (canDisableUserns: boolean): Promise<Backend> => {
    let failure: unknown;
    for (const mode of toolchains.caches.length > 0 ? CACHE_MODES : (['read-only'] as const)) {
      const base = baseRecipe(setting.shareNetwork, canDisableUserns);
      const recipe = [...base, ...projectRecipe(setting, toolchains, mode)];
      const outer = mode === 'outer-overlay' && outerOverlay(toolchains.caches, join(setting.scratch, 'layers'));
      try {
        return await new Bubblewrap(program, outer ? [...outer, program] : [], recipe).ready();
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  };
  try {
    return await launch(true);
  } catch (error) {
    // Only a machine that cannot run the plainest sandbox has none. A failure that the project's files caused must
    // never lead to running without one.
    const works = (canDisableUserns: boolean): boolean =>
      bubblewrapComplaint(program, setting.shareNetwork, canDisableUserns) === undefined;
    if (works(true)) throw error;
    // The flag needs bubblewrap 0.8, and a `/proc/sys` that is not read-only.
    if (works(false)) return launch(false);
    throw new NoSandbox(`${(error as Error).message} ${HOW_TO_GET_ONE}`);
  }
}

class Bubblewrap implements Backend {
  readonly tmp = '/tmp';
  alive = true;
  readonly #child: ChildProcess;
  readonly #closed: Promise<void>;
  readonly #buffer = Buffer.allocUnsafe(65_536);
  #complaints = '';
  #init = 0;
  #output?: { fd: number; socket: Socket };
  #onLine?: (line: string | undefined) => void;
  #onOutput?: (chunk: Buffer) => void;
  #backgroundJobs = 0;

  constructor(program: string, outer: string[], recipe: string[]) {
    // The recipe goes through a descriptor: paths are raw bytes, and values of variables stay out of `ps`.
    this.#child = spawn(program, [...outer, '--args', '3', '--info-fd', '4', ...SHELL, SUPERVISOR, 'sandbox'], {
      env: {},
      cwd: '/',
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe', 'pipe', 'ignore', 'ipc'],
    });
    this.#closed = new Promise((resolve) => {
      const end = (): void => {
        this.alive = false;
        this.#onLine?.(undefined);
        resolve();
      };
      this.#child.once('close', end).on('error', end);
    });
    // A sandbox that has died is noticed through `close`.
    for (const stream of this.#child.stdio) stream?.on('error', () => {});
    this.#stream(1).on('data', (line: Buffer) => this.#onLine?.(line.toString('latin1')));
    this.#stream(2).on('data', (text: Buffer) => {
      this.#complaints = (this.#complaints + text.toString()).slice(-1000);
    });
    this.#stream(3)
      .resume()
      .end(`${recipe.join('\0')}\0`, 'latin1');
  }

  async ready(): Promise<Backend> {
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), START_TIMEOUT_MS);
    const info = new Promise<string>((resolve) => {
      let text = '';
      this.#stream(4).on('data', (chunk: Buffer) => {
        text += chunk.toString();
        if (text.includes('}')) resolve(text);
      });
      void this.#closed.then(() => resolve(text));
    });
    const greeting = await this.#nextLine();
    this.#init = Number(/"child-pid": *(\d+)/.exec(await info)?.[1]);
    clearTimeout(timer);
    if (greeting === undefined || !existsSync(`/proc/${this.#init}/task/${this.#init}/children`)) {
      const cause = this.alive ? 'this kernel does not list child processes' : `exit ${this.#child.exitCode}`;
      await this.close();
      throw new Failure(`The sandbox did not start (${this.#complaints.trim() || cause}).`);
    }
    const fd = openSync(`/proc/${this.#init}/fd/${OUTPUT_FD}`, constants.O_RDONLY | constants.O_NONBLOCK);
    // One buffer for all reads keeps memory flat, however much a command prints.
    const onread = { buffer: this.#buffer, callback: (length: number) => this.#deliver(length) };
    const socket = new Socket({ fd, writable: false, onread } as SocketConstructorOpts);
    this.#output = { fd, socket: socket.on('error', () => {}) };
    return this;
  }

  async run(job: Job, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<Exit> {
    const own = (): Member[] => this.#members().filter(({ mark }) => mark === FOREGROUND);
    const answer = this.#ask(encodeJob(job, FOREGROUND));
    let answered = false;
    const stop = async (): Promise<void> => {
      if (!(await terminate(own))) await this.close();
    };
    // The command may not have been forked yet when the signal comes.
    const abort = async (): Promise<void> => {
      while (!answered && this.alive) await Promise.all([stop(), new Promise((resolve) => setTimeout(resolve, 2))]);
    };
    let aborting: Promise<void> | undefined;
    const onAbort = (): void => {
      aborting = abort();
    };
    this.#onOutput = onOutput;
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);

    const code = Number.parseInt((await answer) ?? '', 10);
    answered = true;
    signal.removeEventListener('abort', onAbort);
    await aborting;
    const leftovers = (await waitForNone(own, LINGER_MS)).map(({ pid }) => processName(pid));
    if (leftovers.length > 0) await stop();
    this.#drain();
    this.#onOutput = undefined;
    return { code: Number.isNaN(code) ? KILLED : code, leftovers };
  }

  async start(job: Job): Promise<BackgroundJob> {
    const log = `/tmp/job-${Date.now().toString(36)}${++this.#backgroundJobs}.log`;
    const pid = Number.parseInt((await this.#ask(encodeJob(job, this.#backgroundJobs, log))) ?? '', 10);
    if (Number.isNaN(pid)) throw new Failure('The sandbox ended before the command could start.');
    return { log, stop: `kill -- -${pid}` };
  }

  async listen(endpoints: readonly Endpoint[]): Promise<(Server | undefined)[]> {
    return (await import('../network/listeners.ts')).listenInside(this, this.#child, CHANNEL_FD, endpoints);
  }

  hasBackgroundJobs(): boolean {
    return this.#backgroundJobs > 0 && this.#members().length > 0;
  }

  async pause(): Promise<() => void> {
    const running = (): Member[] => this.#members().filter(({ stopped }) => !stopped);
    if (!(await signalUntilNone(running, 'SIGSTOP'))) await this.close();
    return () => signalAll(this.#members(), 'SIGCONT');
  }

  async close(): Promise<void> {
    // When the first process of a namespace ends, the kernel ends all the others before bubblewrap exits.
    if (this.alive && this.#init) signalAll([{ pid: this.#init }], 'SIGKILL');
    else this.#child.kill('SIGKILL');
    await this.#closed;
    this.#output?.socket.destroy();
  }

  #stream(index: number): Duplex {
    return this.#child.stdio[index] as Duplex;
  }

  #members(): Member[] {
    return this.alive ? members(this.#init) : [];
  }

  #ask(request: string): Promise<string | undefined> {
    this.#stream(0).write(request);
    return this.#nextLine();
  }

  #nextLine(): Promise<string | undefined> {
    return new Promise((resolve) => {
      if (this.alive) this.#onLine = resolve;
      else resolve(undefined);
    });
  }

  #deliver(length: number): boolean {
    if (length > 0) this.#onOutput?.(this.#buffer.subarray(0, length));
    return length > 0;
  }

  /** Takes what is still in the pipe, which holds 1 MB at most. */
  #drain(): void {
    if (!this.#output || this.#output.socket.destroyed) return;
    try {
      for (let reads = 0; reads < 17 && this.#deliver(readSync(this.#output.fd, this.#buffer)); reads++);
    } catch (error) {
      if (codeOf(error) !== 'EAGAIN') throw error;
    }
  }
}
