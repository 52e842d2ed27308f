import type { Level } from './effects.ts';
import type { Image, Location, ProviderState, ToolCall, Usage } from './messages.ts';
import type { Progress } from './progress.ts';

export const EXIT_CODES = {
  done: 0,
  fixed: 0,
  nothing_to_fix: 0,
  error: 1,
  not_fixed: 3,
  blocked: 4,
  loop: 5,
  limit: 5,
  interrupted: 130,
} as const;

export type Outcome = keyof typeof EXIT_CODES;

/** How a piece of work ended. */
export interface Ending {
  outcome: Outcome;
  reason: string;
}

/** Thrown to end the work at once, with an outcome other than `error`. */
export class Stop extends Error {
  readonly outcome: Outcome;

  constructor(outcome: Outcome, reason: string) {
    super(reason);
    this.outcome = outcome;
  }
}

export interface Totals extends Required<Usage> {
  /** In the currency of the provider's `price`, where one is configured. */
  cost?: number;
}

export interface ResultEvent extends Ending {
  type: 'result';
  /** `null` where the run failed before a conversation began. */
  session: string | null;
  /** Relative to the project. */
  changed: string[];
  exitCode: number;
  usage?: Totals;
  /** The hosts that data went to. */
  sentTo?: string[];
}

export type Scope = 'once' | 'conversation' | 'project';

export interface PermissionRequest {
  type: 'permission.requested';
  id: string;
  /** The id of the tool call that is asked about, where it is one. */
  call?: string;
  tool: string;
  level: Level;
  summary: string;
  reasons: string[];
  preview?: string;
  /** The scopes that a yes may have. */
  scopes: Scope[];
  /** At level 3, the words that must be typed. */
  confirmation?: string;
}

export type Answer = { allow: true; scope: Scope; typed?: string } | { allow: false; reason?: string };

export interface ModelLabel {
  provider: string;
  model: string;
  location: Location;
}

/** What is saved with the conversation. The screen, `--json`, resume and the next prompt are all views of these. */
export type SavedEvent =
  | { type: 'session.started'; version: number; session: string; project: string; time: string }
  /** `turn` counts from 1, and no number is used twice. */
  | { type: 'turn.started'; turn: number; task: string; time: string }
  /** All that was said from that turn on no longer counts. */
  | { type: 'conversation.rewound'; turn: number }
  | { type: 'files.restored'; by: 'undo' | 'redo' | 'rewind'; paths: string[] }
  /** From the user, or from bugbuster itself on the user's behalf. */
  | { type: 'message'; from: 'user' | 'harness'; text: string; images?: Image[] }
  | ({ type: 'model.replied'; text: string; calls: ToolCall[]; usage?: Usage; state?: ProviderState } & ModelLabel)
  | { type: 'tool.started'; id: string; name: string; summary: string; level: Level }
  | {
      type: 'tool.finished';
      id: string;
      name: string;
      status: 'ok' | 'failed' | 'refused';
      output: string;
      /** The user's own words: an answer, or why they said no. Unlike `output`, they are not quoted as untrusted. */
      advice?: string;
      diff?: string;
      exitCode?: number;
      changed?: string[];
    }
  | { type: 'file.seen'; path: string; fingerprint: string }
  | PermissionRequest
  | { type: 'permission.answered'; id: string; answer: Answer }
  | { type: 'question.asked'; id: string; question: string; options: string[] }
  | { type: 'question.answered'; id: string; text: string }
  | { type: 'outside.content'; source: string }
  /** The prompt starts anew from `text`, followed by the last `kept` messages. `compacted`: the task goes on. */
  | { type: 'context.reset'; text: string; kept: number; compacted?: true }
  | { type: 'fix.phase'; phase: 'reproduce' | 'plan' | 'edit' | 'verify'; detail: string }
  | { type: 'fix.summary'; markdown: string; diff: string; patch?: string }
  | { type: 'notice'; level: 'info' | 'warning'; text: string }
  | ResultEvent;

/** What is only shown while it happens. */
export type LiveEvent =
  | ({ type: 'model.started' } & ModelLabel)
  /** `seconds` have passed without a token or, with `retry`, will pass before that retry. */
  | { type: 'model.waiting'; seconds: number; reason: string; retry?: number }
  /** The attempt failed: the deltas since the last `model.started` are no part of the conversation. */
  | { type: 'model.withdrawn' }
  | { type: 'text.delta' | 'reasoning.delta'; text: string }
  | { type: 'tool.output'; id: string; text: string }
  | ({ type: 'progress' } & Progress);

export type AgentEvent = SavedEvent | LiveEvent;

export type Emit = (event: AgentEvent) => void;

const LIVE: Record<LiveEvent['type'], true> = {
  'model.started': true,
  'model.waiting': true,
  'model.withdrawn': true,
  'text.delta': true,
  'reasoning.delta': true,
  'tool.output': true,
  progress: true,
};

export function isSaved(event: AgentEvent): event is SavedEvent {
  return !(event.type in LIVE);
}
