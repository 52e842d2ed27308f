// The library's declarations are made from this file, so it imports nothing that names a package.
import type { FixOptions } from '../fix/options.ts';
import type { AgentEvent, Answer, PermissionRequest, ResultEvent } from '../protocol/events.ts';

export interface AgentOptions {
  /** The folder to work in. By default, the current one. */
  dir?: string;
  /** A further configuration file, which is trusted. */
  config?: string;
  provider?: string;
  model?: string;
  permissionMode?: 'auto-approve' | 'ask' | 'deny';
  profile?: 'standard' | 'strict';
  /** In place of `process.env`. */
  env?: Record<string, string | undefined>;
  /** The id of a conversation to resume, or `true` for the project's latest. */
  resume?: string | true;
  tools?: readonly AddedTool<never>[];
  /** Answers what the gate asks. To throw is to say no. Without it, work that needs approval ends as `blocked`. */
  approve?(request: PermissionRequest): Answer | Promise<Answer>;
}

/** A function of yours that the model may call. It runs in your process, outside the sandbox. */
export interface AddedTool<Args = Record<string, unknown>> {
  /** Up to 64 letters, digits, dashes and underscores. */
  name: string;
  description: string;
  /** A JSON Schema of type `object`. Arguments are checked against it before anything is asked or run. */
  parameters?: Record<string, unknown>;
  /** 0: it only reads. 1: it changes only the project, through `files`. 2, the default: anything else. */
  level?: 0 | 1 | 2;
  /** Its output comes from the web or another service, so remembered level 2 answers ask again after it. */
  outsideContent?: boolean;
  /** Gives the text for the model. What it throws is a failed call. */
  run(args: Args, context: ToolContext): string | Promise<string>;
}

export interface ToolContext {
  /** Aborted when the work is interrupted. */
  signal: AbortSignal;
  /** Each use is a call through the gate, and rejects with the reason where it is refused. It ends with `run`. */
  files: {
    /** The whole text, with secret values redacted. */
    read(path: string): Promise<string>;
    write(path: string, content: string): Promise<void>;
  };
}

export interface RunOptions {
  /** Text that goes with the prompt as untrusted data. */
  input?: string;
  /** The model may only read and search. */
  readOnly?: boolean;
}

/** One conversation. It does one thing at a time, and a failure is a result too. */
export interface Agent {
  readonly id: string;
  run(prompt: string, options?: RunOptions): Promise<ResultEvent>;
  /** Makes the failing tests pass and proves it, or leaves the project as it was. */
  fix(options?: FixOptions): Promise<ResultEvent>;
  /** The events are those of `--json`. Gives the function that ends the subscription. */
  subscribe(listener: (event: AgentEvent) => void): () => void;
  interrupt(): void;
  /** The patch of the last turn that changed anything. */
  diff(): Promise<string>;
  /** Reverts that turn, and gives the paths that were restored. */
  undo(): Promise<string[]>;
  /** Ends the work under way, and every command. */
  close(): Promise<void>;
}
