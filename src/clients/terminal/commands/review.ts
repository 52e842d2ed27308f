import type { TurnSummary } from '../../../app/review.ts';
import { UsageError } from '../../../base/errors.ts';
import type { Rollback } from '../../../workspace/undo/history.ts';
import { describeRollback } from '../../cli/commands/history.ts';
import { shortened } from '../../cli/readable.ts';
import type { Chat } from '../chat.ts';
import { diffRows, withShortHeaders } from '../event-rows.ts';
import { counted, oneLine } from '../layout.ts';
import type { SlashCommand } from './command.ts';

const MAX_DIFF_LINES = 5000;

function turnNumber(argument: string): number | undefined {
  if (!/^\d*$/.test(argument)) throw new UsageError(`"${argument}" is not the number of a turn. /rewind lists them.`);
  return argument ? Number(argument) : undefined;
}

function report({ transcript }: Chat, rollback: Rollback | undefined, verb: 'undo' | 'redo'): void {
  transcript.say(rollback ? describeRollback(rollback, verb) : `There is nothing to ${verb} in this conversation.`);
}

export const diff: SlashCommand = {
  name: 'diff',
  argument: '[turn]',
  summary: 'show what the last turn changed',
  async run({ session, transcript, view }, argument) {
    const patch = await session.review.diff(turnNumber(argument));
    if (patch) transcript.print(diffRows(view, shortened(withShortHeaders(patch), MAX_DIFF_LINES)));
    else transcript.say('There are no changes to show.');
  },
};

export const undo: SlashCommand = {
  name: 'undo',
  argument: '[turn|all]',
  summary: "revert the last turn's changes",
  async run(chat, argument) {
    const request = argument === 'all' ? { all: true } : { turn: turnNumber(argument) };
    report(chat, await chat.session.review.undo(request), 'undo');
  },
};

export const redo: SlashCommand = {
  name: 'redo',
  summary: 'bring back what was reverted',
  run: async (chat) => report(chat, await chat.session.review.redo(), 'redo'),
};

function askForTurn({ view }: Chat, turns: readonly TurnSummary[]): Promise<string | undefined> {
  const choices = turns.toReversed().map(({ turn, task, changed }) => ({
    key: String(turn),
    label: `${oneLine(task).slice(0, 50)}${changed.length > 0 ? ` (${counted(changed.length, 'file')})` : ''}`,
  }));
  return view.ask({
    title: 'Go back to just before which turn?',
    choices,
    hint: 'It and all later turns are taken back.',
  });
}

export const rewind: SlashCommand = {
  name: 'rewind',
  argument: '[turn]',
  summary: 'take files and conversation back to before a turn',
  async run(chat, argument) {
    const { session, transcript, view } = chat;
    const turns = await session.review.turns();
    if (turns.length === 0) throw new UsageError('This conversation has no turn yet.');
    const turn = turnNumber(argument || ((await askForTurn(chat, turns)) ?? ''));
    if (turn === undefined) return;
    const prompt = chat.promptOf(turn);
    const rollback = await session.review.rewind(turn);
    chat.status.reread();
    transcript.say(
      `The conversation is back to before turn ${turn}.\n${rollback ? describeRollback(rollback, 'undo') : ''}`,
    );
    if (prompt && !view.theme.plain) view.offerDraft(prompt);
  },
};
