import type { Server } from 'node:net';
import type { Confinement } from '../protocol/confinement.ts';

export interface Job {
  argv: readonly string[];
  cwd: string;
  /** On top of the sandbox's own environment. */
  env?: Record<string, string>;
  /** For a backend that shares this machine's loopback: the ports there that the job must be able to connect to. */
  ports?: readonly number[];
}

export interface Endpoint {
  host: string;
  port: number;
}

export interface Exit {
  code: number;
  /** The names of processes that were still running when the command ended, and were then stopped. */
  leftovers: string[];
}

export interface BackgroundJob {
  /** The shell command that ends it. */
  stop: string;
  /** The file that takes its output, as commands see it. */
  log: string;
}

/** What a backend needs to start. */
export interface Setting {
  confinement: Confinement;
  /** The user's environment. A backend passes on only what `commandEnvironment` lets through. */
  env: NodeJS.ProcessEnv;
  passEnv: readonly string[];
  shareNetwork: boolean;
  /** A private folder that lasts for the conversation. Its `tmp` is the commands' `$TMPDIR`. */
  scratch: string;
  /** bugbuster's own folder, which no command may see. */
  home: string;
  /** The project. */
  root: string;
}

/** One way to run commands, started for one confinement. It runs one foreground job at a time. */
export interface Backend {
  /** `$TMPDIR`, as commands see it. */
  readonly tmp: string;
  readonly alive: boolean;
  /** Resolves once the command and all of its descendants have ended. `onOutput` must copy what it keeps. */
  run(job: Job, onOutput: (chunk: Buffer) => void, signal: AbortSignal): Promise<Exit>;
  start(job: Job): Promise<BackgroundJob>;
  hasBackgroundJobs(): boolean;
  /** Freezes the background jobs, and gives the function that lets them go on. */
  pause(): Promise<() => void>;
  /**
   * Listens on the commands' own loopback, for bugbuster to accept their connections. A port that is in use there gives
   * `undefined`. A backend whose commands share this machine's loopback has no such method.
   */
  listen?(endpoints: readonly Endpoint[]): Promise<(Server | undefined)[]>;
  close(): Promise<void>;
}

/** This machine cannot run a sandbox at all. The message says why, and how to get one. */
export class NoSandbox extends Error {}
