import { CommanderError } from 'commander';
import { endingOf } from '../../app/failure.ts';
import { UsageError } from '../../base/errors.ts';
import type { ResultEvent } from '../../protocol/events.ts';
import { Redactor } from '../../secrets/redactor.ts';
import { environmentSecrets } from '../../secrets/secret-values.ts';
import { printJson } from './output.ts';
import { createProgram } from './program.ts';
import { inert } from './terminal-text.ts';

/** Runs one command line, and gives its exit code. */
export async function main(args: string[]): Promise<number> {
  let exitCode = 0;
  try {
    const program = createProgram((code) => {
      exitCode = code;
    });
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    // Commander has printed its own words by now.
    const printed = error instanceof CommanderError;
    if (printed && error.exitCode === 0) return 0;
    const redactor = new Redactor();
    for (const value of environmentSecrets(process.env)) redactor.add(value);
    const { outcome, reason, exitCode } = redactor.redactAll(endingOf(printed ? new UsageError(error.message) : error));
    if (args.includes('--json')) {
      printJson({ type: 'result', outcome, reason, session: null, changed: [], exitCode } satisfies ResultEvent);
    }
    if (!printed) process.stderr.write(`${inert(reason)}\n`);
    return exitCode;
  }
}
