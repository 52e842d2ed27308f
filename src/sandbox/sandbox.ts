import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Confinement } from '../protocol/confinement.ts';
import { type Backend, type BackgroundJob, type Exit, type Job, NoSandbox, type Setting } from './backend.ts';
import { startBubblewrap } from './bubblewrap/bubblewrap.ts';
import { commandEnvironment } from './environment.ts';

export interface SandboxOptions extends Omit<Setting, 'confinement'> {
  /** The user has declared the container that bugbuster runs in to be the sandbox. */
  container: boolean;
  /** What commands may see now, with the otherwise read-only paths that one of them may change. */
  confine(writable: readonly string[]): Promise<Confinement>;
}

/** What one command was allowed beyond the usual. */
export interface Grants {
  writable: readonly string[];
  hosts: readonly string[];
}

/** Runs commands in whatever this machine has to contain them, and builds that anew when the confinement changes. */
export class Sandbox {
  readonly #options: SandboxOptions;
  #current?: { backend: Backend; key: string };
  #problem?: Promise<string | undefined>;
  #lostJobs = false;

  constructor(options: SandboxOptions) {
    this.#options = options;
  }

  /** The folder on this machine that commands see as `$TMPDIR`. */
  get hostTmp(): string {
    return join(this.#options.scratch, 'tmp');
  }

  /** Why commands cannot be contained here, or `undefined` where they are. It finds out by starting the sandbox. */
  problem(): Promise<string | undefined> {
    this.#problem ??= this.#probe();
    return this.#problem;
  }

  async run(job: Job, grants: Grants, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<Exit> {
    return (await this.#backend(grants)).run(job, onOutput, signal);
  }

  async start(job: Job, grants: Grants): Promise<BackgroundJob> {
    return (await this.#backend(grants)).start(job);
  }

  hasBackgroundJobs(): boolean {
    return this.#current?.backend.hasBackgroundJobs() ?? false;
  }

  /**
   * Work on the project's files from outside the sandbox checks a path and then uses it. In between, a background job
   * could swap a folder for a symlink that leads out of the project, so jobs stand still for that long.
   */
  async whilePaused<T>(work: () => Promise<T> | T): Promise<T> {
    const resume = await this.pause();
    try {
      return await work();
    } finally {
      resume?.();
    }
  }

  /** Freezes the background jobs, if there are any, and gives the function that lets them go on. */
  async pause(): Promise<(() => void) | undefined> {
    return this.hasBackgroundJobs() ? this.#current?.backend.pause() : undefined;
  }

  /** Whether, since the last call, background jobs were ended because the sandbox had to be built anew. */
  takeLostJobs(): boolean {
    const lost = this.#lostJobs;
    this.#lostJobs = false;
    return lost;
  }

  /** Ends every command. The next one starts a new sandbox. */
  async stop(): Promise<void> {
    await this.#problem?.catch(() => {});
    await this.#current?.backend.close();
  }

  async #probe(): Promise<string | undefined> {
    mkdirSync(this.hostTmp, { recursive: true, mode: 0o700 });
    if (this.#options.container) return undefined;
    try {
      await this.#contained([]);
      return undefined;
    } catch (error) {
      if (error instanceof NoSandbox) return error.message;
      // The cause may pass, so the next command tries again.
      this.#problem = undefined;
      throw error;
    }
  }

  async #backend(grants: Grants): Promise<Backend> {
    const uncontained = (await this.problem()) !== undefined || this.#options.container;
    if (!uncontained) return this.#contained(grants.writable);
    if (!this.#current?.backend.alive) {
      const { ProcessGroups } = await import('./process-groups.ts');
      const env = commandEnvironment(this.#options.env, this.#options.passEnv, this.hostTmp);
      this.#current = { backend: new ProcessGroups(env, this.hostTmp), key: '' };
    }
    return this.#current.backend;
  }

  async #contained(writable: readonly string[]): Promise<Backend> {
    const confinement = await this.#options.confine(writable);
    if (this.#current?.backend.alive && this.#current.key === confinement.key) return this.#current.backend;
    this.#lostJobs ||= this.hasBackgroundJobs();
    await this.#current?.backend.close();
    if (process.platform !== 'linux')
      throw new NoSandbox('There is no sandbox for this system. On Windows, use WSL 2.');
    const backend = await startBubblewrap({ ...this.#options, confinement });
    this.#current = { backend, key: confinement.key };
    return backend;
  }
}
