import { isatty } from 'node:tty';
import type { Options } from '../../app/environment.ts';
import { Machine } from '../../app/machine.ts';
import type { SetupClient } from '../../app/model-setup.ts';
import type { Proposal } from '../../gate/action-gate.ts';
import { Stop } from '../../protocol/events.ts';
import { askLine, confirm } from './plain-prompt.ts';
import { progressBar } from './progress-bar.ts';
import { inert, painterFor } from './terminal-text.ts';

export interface ActionFlags extends Options {
  yes?: boolean;
  json?: boolean;
  /** The typed confirmation of a level 3 action, for which `--yes` is not enough. */
  confirm?: string;
}

export interface TerminalClient extends SetupClient {
  attended: boolean;
}

const INTERRUPTED = 'Interrupted. Run the same command again to carry on: what was downloaded is kept.';

/**
 * Changes the machine from a terminal. Every proposal is shown. It is then asked about, unless `--yes` was given or
 * `isAgreed` finds that typing the command was the yes.
 */
export async function withMachine<T>(
  flags: ActionFlags,
  isAgreed: (proposal: Proposal, attended: boolean) => boolean,
  work: (machine: Machine, client: TerminalClient) => Promise<T>,
): Promise<T> {
  const attended = !flags.json && isatty(0) && isatty(2);
  const paint = painterFor(process.stderr);
  const bar = progressBar(process.stderr);
  const note = (...lines: string[]): void => {
    bar.finish();
    process.stderr.write(`${lines.join('\n')}\n`);
  };
  const running = new AbortController();
  const interrupt = (): void => running.abort(new Stop('interrupted', INTERRUPTED));
  const client: TerminalClient = {
    attended,
    signal: running.signal,
    onProgress: bar.update,
    onRefusal: (reason) => note(paint('yellow', inert(reason))),
    async confirm(proposal) {
      note(paint('bold', inert(proposal.summary)), ...proposal.preview.map((step) => `  ${inert(step)}`));
      const words = proposal.confirmation;
      if (words !== undefined) {
        const question = `To go on, type "${words}": `;
        const typed = flags.confirm ?? (attended ? await askLine(question, running.signal) : undefined);
        if (typed === undefined) note(`To agree without a terminal, run the command again with --confirm "${words}".`);
        return typed?.trim() === words;
      }
      if (flags.yes || isAgreed(proposal, attended)) return true;
      if (attended) return confirm('Go ahead?', running.signal);
      note('There is no terminal to ask in. To agree, run the command again with --yes.');
      return false;
    },
  };
  const machine = new Machine(flags, attended);
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    return await work(machine, client);
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    bar.finish();
    machine.close();
  }
}
