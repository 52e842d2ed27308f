import { closeSync } from 'node:fs';
import { type Crash, type PastCrash, recordCrash } from '../../app/crashes.ts';
import type { Environment } from '../../app/environment.ts';
import type { Session } from '../../app/session.ts';
import { attempt, messageOf } from '../../base/errors.ts';
import { EXIT_CODES, type ResultEvent } from '../../protocol/events.ts';
import { print, printJson } from './output.ts';
import { inert } from './terminal-text.ts';

const STDERR = 2;
const KEPT_CHARACTERS = 128 * 1024;

export interface CrashGuard {
  /** The conversation that is open, once there is something in it to resume. */
  session?: string;
  /** What the process has lately written to standard error. */
  stderr(): string;
  /** For a server, which holds many conversations: a report belongs to the one that last began a turn. */
  follow(session: Session, environment: Environment): void;
}

interface Guarded {
  json?: boolean;
  /** Puts the terminal back as it was. */
  restore?(): void;
  /** Ends the work in good order, after a signal. Without it, signals are left to the caller. */
  stop?(): void;
}

const howToResume = (session: string): string => `Resume it with: bugbuster --session ${session}`;

export function describeCrash({ time, message, report, session }: PastCrash, sayHowToResume: boolean): string {
  const lines = [
    `bugbuster crashed in this project at ${time.slice(0, 16).replace('T', ' ')} UTC: ${message}`,
    `The report is ${report} (--clear-crash deletes it).`,
    ...(session && sayHowToResume ? [`The conversation was kept. ${howToResume(session)}`] : []),
  ];
  return inert(lines.join('\n'));
}

/** Node builds `process.stderr` at its first use, which takes a millisecond or two, so this waits for that use. */
function keepStandardError(): () => string {
  let kept = '';
  const open = Object.getOwnPropertyDescriptor(process, 'stderr')?.get;
  const get = (): NodeJS.WriteStream => {
    const stream: NodeJS.WriteStream = open?.call(process);
    const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
    stream.write = (...args: unknown[]) => {
      kept += String(args[0]);
      // Cut at a line's start, since half of a secret would not be redacted.
      if (kept.length > 2 * KEPT_CHARACTERS) kept = kept.slice(kept.indexOf('\n', KEPT_CHARACTERS) + 1 || kept.length);
      return write(...args);
    };
    // A terminal that has hung up fails every write.
    stream.on('error', () => {});
    Object.defineProperty(process, 'stderr', { configurable: true, get: () => stream });
    return stream;
  };
  if (open) Object.defineProperty(process, 'stderr', { configurable: true, get });
  return () => kept;
}

/** At exit, Node resets the modes of each terminal that is open, and aborts where that has hung up. */
function closeStandardStreams(): void {
  for (const fd of [0, 1, 2]) attempt(() => closeSync(fd));
}

/** From here on, an uncaught exception leaves a report and a few friendly words. With `stop`, so do SIGTERM and SIGHUP. */
export function guardAgainstCrashes(first: Environment, { json, restore, stop }: Guarded = {}): CrashGuard {
  let environment = first;
  const redactors = new Set([first.redactor]);
  const guard: CrashGuard = {
    stderr: keepStandardError(),
    follow(session, own) {
      redactors.add(own.redactor);
      if (!guard.session) environment = own;
      session.subscribe(({ type }) => {
        if (type === 'turn.started') [guard.session, environment] = [session.id, own];
      });
    },
  };
  const report = (cause: Crash['cause'], error: unknown, headline: string): string => {
    const { session } = guard;
    for (const other of redactors) if (other !== environment.redactor) environment.redactor.addFrom(other);
    const path = recordCrash(environment, { cause, error, session, stderr: guard.stderr() });
    restore?.();
    const lines = [
      headline,
      path && `The report is ${path}`,
      session && `What was said is kept. ${howToResume(session)}`,
    ];
    const words = environment.redactor.redact(lines.filter(Boolean).join('\n'));
    print(`${inert(words)}\n`, STDERR);
    return words;
  };

  process.once('uncaughtException', (error) => {
    const reason = report('exception', error, `Sorry, bugbuster crashed: ${messageOf(error)}`);
    const result = { outcome: 'error', reason, session: guard.session ?? null, exitCode: EXIT_CODES.error } as const;
    if (json) printJson({ type: 'result', changed: [], ...result } satisfies ResultEvent);
    // No state can be trusted now. The sandbox ends with the process.
    process.exit(result.exitCode);
  });

  if (!stop) return guard;
  let signalled = false;
  const onSignal = (signal: NodeJS.Signals): void => {
    if (signal === 'SIGHUP') process.once('exit', closeStandardStreams);
    if (signalled) return;
    signalled = true;
    report('signal', `It was ended by ${signal}.`, `bugbuster was ended by ${signal}.`);
    stop();
  };
  // A second SIGTERM ends the process at once. A closing terminal sends SIGHUP twice, so that one must not.
  process.once('SIGTERM', onSignal).on('SIGHUP', onSignal);
  return guard;
}
