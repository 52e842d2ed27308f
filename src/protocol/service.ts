import type { Server } from 'node:net';
import type { Readable, Writable } from 'node:stream';

/** A long-lived program to talk to over its standard streams, and all that it is granted. */
export interface ServiceSpec {
  /** For the log and for errors. */
  name: string;
  argv: readonly string[];
  cwd: string;
  /** On top of the cleared environment that commands get. */
  env?: Record<string, string>;
  /** What it may reach through the proxy. Neither `security.allowed_hosts` nor `allow_network` applies to it. */
  hosts?: readonly string[];
  /** Absolute paths that it may read, with their secret files masked. Undo does not cover them, so never writable. */
  folders?: readonly string[];
  /**
   * It may change the project as a command may. Such a service must be started, and be left to run, only inside a
   * call with a `command` effect, so that undo records what it does: `pause` it before that call ends.
   */
  writes?: boolean;
  /** Hides git's history, and these files of the project, which commands can read because git tracks them. */
  hideCommitted?: readonly string[];
  /** It counts as a background job: undo keeps recording while it lives, and it stands still while a path is checked. */
  asJob?: boolean;
  /**
   * Called before it starts, with a listener on its loopback, and its `$TMPDIR` as it sees it and as this machine
   * does. Gives further variables.
   */
  furnish?(inside: { listener: Server; tmp: string; hostTmp: string }): Record<string, string>;
}

export interface Service {
  readonly stdin: Writable;
  readonly stdout: Readable;
  /** Resolves once it and all of its descendants have ended. `stderr` is the last of what it printed there. */
  readonly ended: Promise<{ code: number; stderr: string }>;
  /** False once it has ended, or what must be hidden from it has changed. Stop it then, and start another. */
  isCurrent(): Promise<boolean>;
  /** Freezes it, and gives the function that lets it go on. */
  pause(): Promise<() => void>;
  stop(): Promise<void>;
}

export type StartService = (spec: ServiceSpec) => Promise<Service>;
