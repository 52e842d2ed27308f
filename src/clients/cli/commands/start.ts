import { isatty } from 'node:tty';
import type { Command } from 'commander';
import { distance } from 'fastest-levenshtein';
import { clearCrashes } from '../../../app/crashes.ts';
import { bareEnvironment, type Environment, loadEnvironment } from '../../../app/environment.ts';
import { isFirstRun } from '../../../app/model-choice.ts';
import { UsageError } from '../../../base/errors.ts';
import { UntrustedProject } from '../../../config/load-config.ts';
import { assertWorkable } from '../../../workspace/project.ts';
import type { RunFlags } from '../attach.ts';
import { print } from '../output.ts';
import { exec } from './exec.ts';

export interface StartFlags extends RunFlags {
  plain?: boolean;
  clearCrash?: boolean;
}

/** Stricter than `nearestName`, since most words that open a prompt are somewhat like some command. */
function isSlipFor(word: string, name: string): boolean {
  const letters = (text: string): string => [...text].sort().join('');
  return distance(word, name) <= (name.length > 6 || letters(word) === letters(name) ? 2 : 1);
}

function refuseMistypedCommand(words: readonly string[], program: Command): void {
  const [first = ''] = words;
  const names = ['help', ...program.commands.map((command) => command.name())];
  const meant = /^[\w-]{2,20}$/.test(first) && names.find((name) => isSlipFor(first, name));
  if (!meant) return;
  throw new UsageError(
    `There is no command "${first}". Did you mean: bugbuster ${[meant, ...words.slice(1)].join(' ')}\n` +
      'To send it to the model, give a whole sentence in quotes.',
  );
}

async function loadOrAskForTrust(flags: StartFlags): Promise<Environment> {
  try {
    return loadEnvironment(flags);
  } catch (error) {
    // Without a terminal, `offerTrust` takes being asked for a yes.
    if (!(error instanceof UntrustedProject) || !isatty(0) || !isatty(1)) throw error;
    if (await (await import('./config.ts')).offerTrust(flags)) return loadEnvironment(flags);
    throw new UsageError('Nothing was run. Change or remove that file, or accept it with: bugbuster trust');
  }
}

/** `bugbuster [prompt]` */
export async function start(words: string[], flags: StartFlags, program: Command): Promise<number> {
  if (flags.clearCrash) {
    const count = clearCrashes(bareEnvironment(flags));
    print(`Deleted ${count} crash ${count === 1 ? 'report' : 'reports'}.\n`);
    return 0;
  }
  refuseMistypedCommand(words, program);
  // In `git diff | bugbuster "review this"`, the piped lines are data, and none of them is a prompt or a command.
  if (words.length > 0 && !isatty(0)) return exec(words, flags);

  const environment = await loadOrAskForTrust(flags);
  assertWorkable(environment.project, environment.home, environment.env);
  if (isatty(0) && isFirstRun(environment, flags))
    await (await import('../first-run.ts')).askForFirstModel(environment, flags);
  return (await import('../../terminal/terminal.ts')).runTerminal(environment, flags, words.join(' ').trim());
}
