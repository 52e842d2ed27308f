import { explainStorageError, Failure, messageOf, UsageError } from '../base/errors.ts';
import { type Ending, EXIT_CODES, Stop } from '../protocol/events.ts';

const BAD_USAGE = 2;

/** How an error ends the work. `unexpected` marks a fault in bugbuster itself. */
export function endingOf(error: unknown): Ending & { exitCode: number; unexpected?: true } {
  if (error instanceof Stop)
    return { outcome: error.outcome, reason: error.message, exitCode: EXIT_CODES[error.outcome] };
  const exitCode = error instanceof UsageError ? BAD_USAGE : EXIT_CODES.error;
  const reason = error instanceof Failure ? error.message : explainStorageError(error);
  if (reason !== undefined) return { outcome: 'error', reason, exitCode };
  return { outcome: 'error', reason: `Internal error: ${messageOf(error)}`, exitCode, unexpected: true };
}
