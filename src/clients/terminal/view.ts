import type { Theme } from './theme.ts';

/** A question with one line for an answer. The user types a choice's key, or words of their own. */
export interface Question {
  title: string;
  choices: readonly { key: string; label: string }[];
  /** What else may be typed. */
  hint?: string;
  /** The answer that Enter alone gives. Without one, Enter alone does nothing. */
  fallback?: string;
  /** It comes at a moment that the user did not choose, so what they are typing just then must not answer it. */
  unbidden?: boolean;
}

/** How long the keyboard must be still before an unbidden question takes keys. */
export const QUIET_MS = 400;

/** What a view needs of the conversation. */
export interface ViewHost {
  /** `typed` is `text` without what was pasted in bulk. */
  submit(text: string, typed: string): void;
  /** Gives `false` where there was nothing to interrupt. */
  interrupt(): boolean;
  /** The user wants to leave now. */
  exit(): void;
  /** No more input will come. */
  endOfInput(): void;
  toggleReasoning(): void;
  /** The rows above the editor that may yet change. */
  liveRows(): string[];
  statusRow(): string;
  history(): string[];
  commands(): readonly { name: string; summary: string }[];
  files(): Promise<string[]>;
}

/** The screen and the keyboard, in full or as plain lines. */
export interface View {
  readonly theme: Theme;
  /** Infinite where the terminal is left to wrap lines. */
  readonly width: number;
  start(host: ViewHost): void;
  /** Adds rows to the scrollback for good. They must be made harmless first. */
  print(rows: readonly string[]): void;
  /** The live rows or the status may have changed. */
  refresh(): void;
  /** The conversation waits for the user. */
  ready(): void;
  /** Gives `undefined` where the user backs out, or `signal` closes the question. */
  ask(question: Question, signal?: AbortSignal): Promise<string | undefined>;
  /** Hands text back for editing. */
  offerDraft(text: string): void;
  /** Leaves the terminal as it was found. */
  close(): void;
}
