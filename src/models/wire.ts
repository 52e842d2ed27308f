import { Failure } from '../base/errors.ts';
import type { Location, Message, ProviderState, ToolCall, ToolSpec, Usage } from '../protocol/messages.ts';

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  maxTokens?: number;
  temperature?: number;
  seed?: number;
  /** The reply ends before the first of these. */
  stop?: string[];
  /**
   * Words that the reply must begin with, where the provider can continue an assistant message; elsewhere it is
   * ignored. Where it is honoured, the reply's text includes it.
   */
  prefill?: string;
}

export type Delta =
  | { type: 'text' | 'reasoning'; text: string }
  /** Part of a tool call arrived. */
  | { type: 'call' }
  /** The provider is alive but has produced no token, for instance while it reads the prompt. */
  | { type: 'alive' };

export interface Reply {
  text: string;
  calls: ToolCall[];
  /** `length`: cut off by the token limit or the window. */
  finish: 'stop' | 'length';
  usage?: Usage;
  state?: ProviderState;
}

/** A model with fewer parameters than this is `weak` with tools. */
export const WEAK_BELOW_PARAMETERS = 3.5e9;

/** What a provider knows of its model. An absent field is unknown. */
export interface ModelFacts {
  window?: number;
  /** `weak`: it can be made to call tools, but does better when the harness does the exploring. */
  tools?: 'native' | 'weak' | 'none';
  images?: boolean;
  /** It honours a `prefill`. */
  continues?: boolean;
  /** Set where the provider relays the model from further away than its own address. */
  location?: Location;
}

/** One way to reach one model. Timeouts, retries and logging are the caller's. */
export interface Wire {
  describe(signal: AbortSignal): Promise<ModelFacts>;
  /**
   * Rejects with a `ModelError`, or with the signal's reason. Where a server redirects the request or wants it spelled
   * differently, `onResend` is told why before it goes out again, and throws to forbid that.
   */
  stream(
    request: ModelRequest,
    onDelta: (delta: Delta) => void,
    signal: AbortSignal,
    onResend: (why: string) => void,
  ): Promise<Reply>;
  /** Lets go of connections, so that the process can exit. */
  close(): void;
}

export type ModelFault =
  /** Nothing answered. */
  | { kind: 'unreachable' }
  /** Worth another try: a rate limit, an overloaded server, a stream that dropped. */
  | { kind: 'transient'; retryAfterMs?: number; deadEngineLog?: string }
  /** The prompt is larger than the window. */
  | { kind: 'overflow'; window?: number; promptTokens?: number }
  | { kind: 'fatal' };

export class ModelError extends Failure {
  readonly fault: ModelFault;

  constructor(message: string, fault: ModelFault = { kind: 'fatal' }) {
    super(message);
    this.fault = fault;
  }
}
