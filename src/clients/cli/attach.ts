import { isatty } from 'node:tty';
import type { SessionOptions } from '../../app/assemble.ts';
import { takeLastCrash } from '../../app/crashes.ts';
import { type Environment, loadEnvironment, type Options } from '../../app/environment.ts';
import { isFirstRun } from '../../app/model-choice.ts';
import { Session } from '../../app/session.ts';
import type { ResultEvent } from '../../protocol/events.ts';
import { describeCrash, guardAgainstCrashes } from './crash-guard.ts';
import { eventPrinter } from './output.ts';

/** The flags of the commands that hold a conversation. */
export interface RunFlags extends Options {
  json?: boolean;
  session?: string;
  continue?: boolean;
}

/** Opens a conversation, shows its events, does one piece of work in it, and gives the exit code. */
export async function withSession(
  flags: RunFlags,
  work: (session: Session) => Promise<ResultEvent>,
  environment: Environment = loadEnvironment(flags),
): Promise<number> {
  const attended = !flags.json && isatty(0) && isatty(2);
  const options: SessionOptions = {
    model: flags.model,
    resume: flags.session ?? (flags.continue || undefined),
    attended,
  };
  if (attended && isFirstRun(environment, flags))
    await (await import('./first-run.ts')).askForFirstModel(environment, flags);
  const crash = takeLastCrash(environment);
  if (crash) process.stderr.write(`${describeCrash(crash, !options.resume)}\n`);
  const interrupt = (): void => session.send({ type: 'interrupt' });
  const events = eventPrinter();
  const guard = guardAgainstCrashes(environment, { json: flags.json, restore: events.flush, stop: interrupt });
  const session = new Session(environment, { ...options, stderr: guard.stderr });
  guard.session = session.id;
  session.subscribe(flags.json ? events.add : (await import('./readable.ts')).readableRenderer());
  if (attended) await answerInTerminal(session);

  // Only the first signal asks. A second one ends the process, and the sandbox with it.
  process.once('SIGINT', interrupt);
  try {
    return (await work(session)).exitCode;
  } finally {
    await session.close();
  }
}

async function answerInTerminal(session: Session): Promise<void> {
  const { askPermission } = await import('./plain-prompt.ts');
  let asking: AbortController | undefined;
  session.subscribe((event) => {
    if (event.type === 'permission.answered') asking?.abort();
    if (event.type !== 'permission.requested') return;
    asking = new AbortController();
    void askPermission(event, asking.signal).then((answer) =>
      session.send({ type: 'permission.answer', id: event.id, answer }),
    );
  });
}
