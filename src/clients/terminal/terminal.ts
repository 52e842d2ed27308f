import { isatty } from 'node:tty';
import { version } from '../../../package.json';
import { takeLastCrash } from '../../app/crashes.ts';
import type { Environment } from '../../app/environment.ts';
import { EXIT_CODES } from '../../protocol/events.ts';
import type { RunFlags } from '../cli/attach.ts';
import { describeCrash, guardAgainstCrashes } from '../cli/crash-guard.ts';
import { print } from '../cli/output.ts';
import { Chat } from './chat.ts';
import { COMMANDS } from './commands/index.ts';
import { savedCommands } from './commands/saved.ts';
import { Dispatcher } from './dispatcher.ts';
import { oneLine, rowsOf } from './layout.ts';
import { PlainView } from './plain-view.ts';
import { FullView } from './screen/full-view.ts';
import type { View } from './view.ts';

function greet({ transcript, view, environment }: Chat): void {
  const { cwd } = environment.project;
  const home = environment.env.HOME;
  const folder = home && cwd.startsWith(`${home}/`) ? `~${cwd.slice(home.length)}` : cwd;
  const name = `${view.theme.paint('bold', 'bugbuster')} `;
  transcript.print([
    ...rowsOf(view, `${version} in ${oneLine(folder)}`, { first: name, style: 'dim' }),
    ...rowsOf(view, 'Say what you need, or /fix for failing tests. /help has the rest.', { rest: '', style: 'dim' }),
  ]);
}

async function offerToResume(chat: Chat, session: string): Promise<void> {
  const choices = [
    { key: 'y', label: 'Yes' },
    { key: 'n', label: 'No, start a new one' },
  ];
  const answer = await chat.view.ask({ title: 'Resume that conversation?', choices, fallback: 'y' });
  if (/^y(?:es)?$/i.test(answer ?? '')) await chat.open(session).catch((error: unknown) => chat.fail(error));
  // Somebody who did not look up has typed their prompt here.
  else if (answer && !/^no?$/i.test(answer)) chat.view.offerDraft(answer);
}

/** The interactive terminal. Gives the exit code. */
export async function runTerminal(
  environment: Environment,
  flags: RunFlags & { plain?: boolean },
  prompt: string,
): Promise<number> {
  const { env } = environment;
  const attended = isatty(0);
  const isPlain = flags.plain || !attended || !isatty(1) || env.TERM === 'dumb';
  const view: View = isPlain ? new PlainView(env, attended) : new FullView(env);
  const resume = flags.session ?? (flags.continue || undefined);
  const crash = takeLastCrash(environment);

  let signalled = false;
  const stop = (): void => {
    signalled = true;
    dispatcher.exit();
  };
  const guard = guardAgainstCrashes(environment, { restore: () => view.close(), stop });
  const chat = new Chat({ environment, flags, view, guard, attended }, resume);
  const commands = [...COMMANDS];
  const dispatcher = new Dispatcher(chat, commands, attended);
  process.on('SIGINT', () => (attended && dispatcher.interrupt()) || stop());

  try {
    greet(chat);
    const toResume = attended && !resume && !prompt ? crash?.session : undefined;
    if (crash) chat.transcript.note(describeCrash(crash, !resume && !toResume), 'warning');
    commands.push(...savedCommands(await chat.session.userCommands(), COMMANDS));
    chat.attach();
    view.start(dispatcher);
    if (toResume) await Promise.race([offerToResume(chat, toResume), dispatcher.left]);
    if (prompt) dispatcher.submit(prompt, prompt);
    else view.ready();
    await dispatcher.left;
  } finally {
    const closingWeb = chat.web?.then((server) => server.close());
    await Promise.all([chat.session.close(), closingWeb]).finally(() => view.close());
  }
  if (signalled) return EXIT_CODES.interrupted;
  if (attended && chat.hasHistory) print(`\nResume with: bugbuster --session ${chat.session.id}\n`);
  return attended ? 0 : chat.exitCode;
}
