import type { ZodMiniType } from 'zod/mini';
import type { Effect } from '../protocol/effects.ts';
import type { ToolCall, ToolSpec } from '../protocol/messages.ts';

export interface ToolResult {
  /** For the model. The gate redacts it, and it is quoted as untrusted. */
  output: string;
  /** The tool ran, but what it was asked for did not work out, such as a command that exited non-zero. */
  failed?: boolean;
  /** For the user: a unified diff of what changed. */
  diff?: string;
  exitCode?: number;
  timedOut?: boolean;
  /** The user's own words, which the model may take as instructions. */
  advice?: string;
}

/** What the gate hands to a call that it has allowed. */
export interface Permit {
  signal: AbortSignal;
  /** The most that the result may hold, in UTF-16 code units; less in a small window. */
  outputLimit: number;
  /** Live output for the user. */
  onOutput(text: string): void;
  /** Otherwise read-only paths that this call may change. */
  writable: readonly string[];
  /** Hosts that this call may reach. */
  hosts: readonly string[];
  /** The tools that the caller has. */
  offered: readonly Tool[];
}

/** A call that has been looked at but has done nothing yet. */
export interface Plan {
  /** One line for the user and the log: a path, a pattern or a command. */
  summary: string;
  effects: Effect[];
  /** It uses the project only by further calls through the gate, if at all, so background jobs need not stand still. */
  detached?: boolean;
  /** For the log: where it may send data, with no proxy in the way to say so. */
  destination?: string;
  /** Exactly what would change. Only computed when someone is asked. */
  preview?(): string;
  run(permit: Permit): Promise<ToolResult> | ToolResult;
  /** More words for the result, from a look that changes nothing. Undo has stopped recording by then. */
  followUp?(permit: Permit): Promise<string | undefined>;
}

/** Only the gate calls `plan` and `run`. Either may throw a `Refusal`. */
export interface Tool<Args = unknown> {
  name: string;
  description: string;
  schema: ZodMiniType<Args>;
  /** The JSON Schema that the model is told of, where `plan` checks more than `schema` does. */
  parameters?: ToolSpec['parameters'];
  /** For a tool that is the way to others: the one that a call is meant for, which then passes the gate as itself. */
  standsFor?(call: ToolCall, signal: AbortSignal): Promise<{ call: ToolCall; tool: Tool } | undefined>;
  plan(args: Args): Promise<Plan> | Plan;
}
