import { Timeout } from './watchdog.ts';
import type { ModelError } from './wire.ts';

const FIRST_WAIT_MS = 500;
const MAX_BACK_OFF_MS = 30_000;
/** A server that asks for a longer wait has run out of quota, and the user had better hear of it. */
const MAX_WAIT_MS = 600_000;

export interface Attempts {
  /** How many have failed, this one included. */
  failed: number;
  timedOut: number;
  maxRetries: number;
  /** Whether a provider that cannot be reached is likely to come back by itself. */
  mayReturn: boolean;
}

/** How long to wait before the next attempt at a provider, or the words for why there is none. */
export function nextAttempt(error: ModelError, attempts: Attempts): { waitMs: number } | { why: string } {
  const { failed, timedOut, maxRetries, mayReturn } = attempts;
  const { fault } = error;
  if (fault.kind === 'unreachable' && !mayReturn) return { why: '' };
  // A dead connection deserves a second try. A model that is too slow would only be as slow again.
  if (error instanceof Timeout && (error.setting === 'request_timeout' || timedOut > 1)) return { why: '' };
  if (failed > maxRetries) return { why: failed > 1 ? ` Gave up after ${failed} attempts (agent.max_retries).` : '' };
  const asked = fault.kind === 'transient' ? fault.retryAfterMs : undefined;
  if (asked === undefined) return { waitMs: Math.min(MAX_BACK_OFF_MS, FIRST_WAIT_MS * 2 ** (failed - 1)) };
  if (asked <= MAX_WAIT_MS) return { waitMs: Math.max(0, asked) };
  return {
    why: ` It asks for a wait of ${Math.ceil(asked / 60_000)} minutes, and the limit is ${MAX_WAIT_MS / 60_000}.`,
  };
}
