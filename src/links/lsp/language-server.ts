import { withinTime } from '../../base/abortable.ts';
import { messageOf } from '../../base/errors.ts';
import type { StartService } from '../../protocol/service.ts';
import type { Connection } from './connection.ts';
import type { FoundServer } from './languages.ts';

export interface LanguageServerOptions {
  root: string;
  startService: StartService;
  /** The secret files that git tracks. */
  committedSecrets(): string[];
  redact(text: string): string;
  /** Called once, when the server is given up. */
  onFailure(text: string): void;
}

/** A server could not be started, or could not answer. */
export class ServerError extends Error {}

const MAX_WORK_MS = 120_000;
const MAX_CRASHES = 3;

/** One language's server. It is started at its first use, and does one piece of work at a time. */
export class LanguageServer {
  readonly found: FoundServer;
  /** Why it has been given up, if it has. */
  failure?: string;
  readonly #options: LanguageServerOptions;
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #crashes = 0;
  #connection?: Connection;

  constructor(found: FoundServer, options: LanguageServerOptions) {
    this.found = found;
    this.#options = options;
  }

  get isBusy(): boolean {
    return this.#waiting > 0;
  }

  use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    this.#waiting++;
    const used = this.#queue.then(() => this.#attempt(work)).finally(() => this.#waiting--);
    this.#queue = used.catch(() => {});
    return used;
  }

  async #attempt<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.failure) throw new ServerError(this.failure);
    const { redact, onFailure } = this.#options;
    let stage = 'starting';
    try {
      const all = async (): Promise<[T]> => {
        const connection = await this.#ready();
        stage = 'working';
        return [await work(connection)];
      };
      const done = await withinTime(all(), MAX_WORK_MS, new AbortController().signal);
      if (done) return done[0];
      stage = 'stuck';
      throw new Error(`it did not answer within ${MAX_WORK_MS / 1000} s`);
    } catch (error) {
      const service = this.#connection?.service;
      const hasEnded = !service?.stdin.writable;
      const words = (hasEnded && (await service?.ended)?.stderr.trim()) || messageOf(error);
      const text = `The language server ${this.found.program} failed: ${redact(words).slice(-400)}`;
      if (stage !== 'working' || (hasEnded && ++this.#crashes >= MAX_CRASHES)) {
        this.failure = text;
        await service?.stop();
        onFailure(text);
      }
      throw new ServerError(text);
    }
  }

  async #ready(): Promise<Connection> {
    const last = this.#connection;
    if (last && (await last.service.isCurrent()) && (await last.catchUp())) return last;
    await last?.service.stop();
    this.#connection = undefined;
    const { root, startService, committedSecrets } = this.#options;
    const { program, path, args } = this.found;
    const { Connection } = await import('./connection.ts');
    // It runs a project's plugins and build scripts with nobody asked, so it sees less than a command does.
    const service = await startService({
      name: program,
      argv: [path, ...args],
      cwd: root,
      hideCommitted: committedSecrets(),
    });
    const connection = new Connection(service, this.found, root);
    this.#connection = connection;
    await connection.initialize();
    return connection;
  }
}
