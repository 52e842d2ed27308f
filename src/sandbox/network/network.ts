import { isAllowed } from '../../protocol/hosts.ts';
import type { Backend, Exit, Job } from '../backend.ts';
import type { NetworkOptions } from './filter.ts';
import { type Opening, openNetwork, type Wanted } from './opening.ts';

/** What a command shows of its use of the network. It opens nothing that is not allowed. */
export interface Reach {
  /** The hosts that it only installs packages from. */
  registries: readonly string[];
  /** Every `host:port` that it names. */
  named: readonly string[];
}

export interface NetworkExit extends Exit {
  /** The hosts that the proxy turned down while the command ran. */
  refused?: string[];
  /** Background jobs stood still while it ran. */
  pausedJobs?: boolean;
}

/** The network of one sandbox: a lasting way to `security.allowed_hosts`, and one more for a command that needs it. */
export class Network {
  readonly #backend: Backend;
  readonly #options: NetworkOptions;
  #standing?: Opening;
  #passing?: Opening;

  constructor(backend: Backend, options: NetworkOptions) {
    this.#backend = backend;
    this.#options = options;
  }

  /** The job, with a way to the hosts that are always allowed, if there are any. */
  async equip(job: Job): Promise<Job> {
    const { allowedHosts } = this.#options;
    if (allowedHosts.length === 0) return job;
    this.#standing ??= await this.#open({ approved: [], registries: [], forwarded: allowedHosts });
    return this.#standing.equip(job);
  }

  /**
   * Processes in one sandbox can read each other's environment and change each other's files, so no token could keep
   * an approval to one of them. Background jobs stand still from before its listeners exist until they are gone.
   */
  async run(
    job: Job,
    approved: readonly string[],
    reach: Reach | undefined,
    run: (job: Job) => Promise<Exit>,
  ): Promise<NetworkExit> {
    const equipped = await this.equip(job);
    const standing = this.#standing?.gateway;
    standing?.takeRefused();
    if (approved.length === 0 && !reach) return { ...(await run(equipped)), refused: standing?.takeRefused() };

    const { registries = [], named = [] } = reach ?? {};
    const allowed = named.filter((target) => isAllowed(target, [...approved, ...this.#options.allowedHosts]));
    const resume = approved.length > 0 ? await this.#pause() : undefined;
    try {
      this.#passing = await this.#open({ approved, registries, forwarded: [...approved, ...allowed] }, !resume);
      const exit = await run(this.#passing.equip(equipped));
      return { ...exit, refused: this.#passing.gateway.takeRefused(), pausedJobs: resume !== undefined };
    } finally {
      this.#passing?.gateway.close();
      resume?.();
    }
  }

  close(): void {
    for (const opening of [this.#standing, this.#passing]) opening?.gateway.close();
  }

  async #pause(): Promise<(() => void) | undefined> {
    return this.#backend.hasBackgroundJobs() ? this.#backend.pause() : undefined;
  }

  async #open(wanted: Wanted, pause = true): Promise<Opening> {
    const resume = pause ? await this.#pause() : undefined;
    return openNetwork(this.#backend, this.#options, wanted).finally(resume);
  }
}
