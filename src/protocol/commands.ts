import type { Answer } from './events.ts';

/** What a client may send while work is under way. */
export type Command =
  | { type: 'permission.answer'; id: string; answer: Answer }
  | { type: 'question.answer'; id: string; text: string }
  /** Words for the model, which it sees before its next step. */
  | { type: 'steer'; text: string }
  | { type: 'interrupt' };

/** The most attempts that a client may ask of a fix. */
export const MAX_ATTEMPTS = 100;
