import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../base/errors.ts';
import type { Confinement } from '../protocol/confinement.ts';
import type { Service, ServiceSpec } from '../protocol/service.ts';
import { type Backend, type BackgroundJob, type Job, NoSandbox, type Setting } from './backend.ts';
import { startBubblewrap } from './bubblewrap/bubblewrap.ts';
import { commandEnvironment } from './environment.ts';
import type { Network, NetworkExit, Reach } from './network/network.ts';
import type { SandboxOptions } from './options.ts';
import { markUsed, tidyScratch } from './scratch.ts';

/** What one command was allowed beyond the usual. */
export interface Grants {
  writable: readonly string[];
  hosts: readonly string[];
  /** Set for a command that is known to use the network. */
  reach?: Reach;
}

/** Runs commands in whatever this machine has to contain them, and builds that anew when the confinement changes. */
export class Sandbox {
  readonly #options: SandboxOptions;
  #current?: { backend: Backend; key: string; confinement?: Confinement; network?: Network };
  #problem?: Promise<string | undefined>;
  #lostJobs = false;
  readonly #services = new Set<Promise<Service>>();
  readonly #jobServices = new Set<Service>();
  #ended = false;

  constructor(options: SandboxOptions) {
    this.#options = options;
  }

  get hasEnded(): boolean {
    return this.#ended;
  }

  /** The folder on this machine that commands see as `$TMPDIR`. */
  get hostTmp(): string {
    return join(this.#options.scratch, 'tmp');
  }

  /** What the last command could see and change, where it ran in a sandbox. */
  get confinement(): Confinement | undefined {
    return this.#current?.confinement;
  }

  /** Whether the last command had no network but what the proxy let through. */
  get filtersNetwork(): boolean {
    return this.confinement !== undefined && !this.#options.shareNetwork;
  }

  /** `$TMPDIR`, as commands see it. */
  async tmp(): Promise<string> {
    await this.problem();
    return this.#current?.backend.tmp ?? this.hostTmp;
  }

  /** Why commands cannot be contained here, or `undefined` where they are. It finds out by starting the sandbox. */
  problem(): Promise<string | undefined> {
    this.#problem ??= this.#probe();
    return this.#problem;
  }

  async run(job: Job, grants: Grants, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<NetworkExit> {
    const backend = await this.#backend(grants);
    const run = (ready: Job): Promise<NetworkExit> => backend.run(ready, onOutput, signal);
    const network = await this.#network(grants.hosts.length > 0 || grants.reach !== undefined);
    return network ? network.run(job, grants.hosts, grants.reach, run) : run(job);
  }

  /** A background job outlasts any approval, so it reaches only the hosts that are always allowed. */
  async start(job: Job, grants: Grants): Promise<BackgroundJob> {
    const backend = await this.#backend(grants);
    return backend.start((await (await this.#network(false))?.equip(job)) ?? job);
  }

  /** Starts a long-lived program in a sandbox of its own, or rejects where there is none. `end` ends it. */
  readonly startService = (spec: ServiceSpec): Promise<Service> => {
    if (this.#ended) return Promise.reject(new Failure('The conversation has ended.'));
    const service = import('./service.ts').then(({ startService }) => startService(this.#options, spec, startBackend));
    const forget = (): boolean => this.#services.delete(service);
    this.#services.add(service);
    service
      .then(async (started) => {
        if (spec.asJob) this.#jobServices.add(started);
        await started.ended;
        this.#jobServices.delete(started);
      })
      .then(forget, forget);
    return service;
  };

  hasBackgroundJobs(): boolean {
    return this.#jobServices.size > 0 || (this.#current?.backend.hasBackgroundJobs() ?? false);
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
    if (!this.hasBackgroundJobs()) return undefined;
    const resumers = await Promise.all([this.#current?.backend, ...this.#jobServices].map((jobs) => jobs?.pause()));
    return () => {
      for (const resume of resumers) resume?.();
    };
  }

  /** Whether, since the last call, background jobs were ended because the sandbox had to be built anew. */
  takeLostJobs(): boolean {
    const lost = this.#lostJobs;
    this.#lostJobs = false;
    return lost;
  }

  /** Ends every command and service, for good. */
  async end(): Promise<void> {
    this.#ended = true;
    await Promise.allSettled([...this.#services].map(async (service) => (await service).stop()));
    await this.stop();
  }

  /** Ends every command. The next one starts a new sandbox. */
  async stop(): Promise<void> {
    await this.#problem?.catch(() => {});
    await this.#close();
    if (this.#current) tidyScratch(this.#options.scratch);
  }

  async #close(): Promise<void> {
    this.#current?.network?.close();
    await this.#current?.backend.close();
  }

  /** Nothing is loaded or started until a host is allowed, or a command is known to want one. */
  async #network(wanted: boolean): Promise<Network | undefined> {
    const { network } = this.#options;
    const current = this.#current;
    if (!current || !this.filtersNetwork || (!wanted && network.allowedHosts.length === 0)) return undefined;
    current.network ??= new (await import('./network/network.ts')).Network(current.backend, network);
    return current.network;
  }

  async #probe(): Promise<string | undefined> {
    mkdirSync(this.hostTmp, { recursive: true, mode: 0o700 });
    markUsed(this.#options.scratch);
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
    await this.#close();
    const backend = await startBackend({ ...this.#options, confinement });
    this.#current = { backend, key: confinement.key, confinement };
    return backend;
  }
}

async function startBackend(setting: Setting): Promise<Backend> {
  if (process.platform === 'linux') return startBubblewrap(setting);
  if (process.platform === 'darwin') return (await import('./seatbelt/seatbelt.ts')).startSeatbelt(setting);
  throw new NoSandbox('There is no sandbox for this system. On Windows, use WSL 2.');
}
