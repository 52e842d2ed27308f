import type { Answer } from './events.ts';

/** What a client may send while work is under way. */
export type Command = { type: 'permission.answer'; id: string; answer: Answer } | { type: 'interrupt' };
