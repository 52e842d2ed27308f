import { UsageError } from '../../../base/errors.ts';
import { MAX_ATTEMPTS } from '../../../protocol/commands.ts';
import { type RunFlags, withSession } from '../attach.ts';

interface FixFlags extends RunFlags {
  test?: string;
  attempts?: string;
  branch?: string;
  patchOnly?: boolean;
}

export function fix(words: string[], flags: FixFlags): Promise<number> {
  const { test, branch, patchOnly } = flags;
  const attempts = flags.attempts === undefined ? undefined : Number(flags.attempts);
  if (attempts !== undefined && !(Number.isInteger(attempts) && attempts >= 1 && attempts <= MAX_ATTEMPTS))
    throw new UsageError(`--attempts takes a whole number from 1 to ${MAX_ATTEMPTS}, not "${flags.attempts}".`);
  const description = words.join(' ').trim() || undefined;
  return withSession(flags, (session) => session.fix({ description, test, attempts, branch, patchOnly }));
}
