/** A failure whose message is written for the user: what happened, why, and what to do next. Exits 1. */
export class Failure extends Error {}

/** Bad usage, bad configuration, or configuration that is not yet trusted. Exits 2. */
export class UsageError extends Failure {}

/** A tool call that will not run. The message goes to the model, in words that it can act on. */
export class Refusal extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Runs a file operation, and gives `undefined` where the path leads nowhere. */
export function ifExists<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    const code = codeOf(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw error;
  }
}

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '') || messageOf(error).includes('database or disk is full');
}

/** Gives `undefined` for any failure, for a look at something that is of no use unless it can be looked at. */
export function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Words for the user when the cause of an error is the state of the disk, and not a fault of the program. */
export function explainStorageError(error: unknown): string | undefined {
  const message = messageOf(error);
  const code = codeOf(error);
  if (isDiskFull(error)) return `The disk is full (${message}). Free some space, then try again.`;
  if (code === 'EROFS' || code === 'EACCES' || code === 'EPERM' || message.includes('readonly database')) {
    return `A file cannot be opened (${message}). Check its owner and mode; BUGBUSTER_HOME moves bugbuster's own files.`;
  }
  return undefined;
}
