import { MARGIN, oneLine, rowsOf } from '../layout.ts';
import type { SlashCommand } from './command.ts';

type Entry = readonly [term: string, meaning: string];

const INPUT: Entry[] = [
  ['@file', 'attach a file, a folder or an image'],
  ['!command', 'run it in the sandbox; the model sees the output'],
  ['typing', 'while it works, steers its next step'],
];
const KEYS: Entry[] = [
  ['Esc', 'interrupt'],
  ['Ctrl-J', 'a new line (also Shift-Enter, or \\ and Enter)'],
  ['Up, Down', 'earlier prompts'],
  ['Tab', 'complete a /command or an @file'],
  ['Ctrl-O', 'unfold or fold reasoning'],
  ['Ctrl-C', 'clear the draft, interrupt, or (twice) leave'],
];
const PLAIN_KEYS: Entry[] = [['Ctrl-C', 'interrupt, or leave']];

export const help: SlashCommand = {
  name: 'help',
  summary: 'these commands and keys',
  atOnce: true,
  run({ transcript, view }, _, commands) {
    const named = commands.map(({ name, argument = '', summary }): Entry => [oneLine(`/${name} ${argument}`), summary]);
    const column = Math.min(Math.max(...named.map(([term]) => term.length)) + 2, Math.floor(view.width / 2.4));
    const rowsFor = ([term, meaning]: Entry): string[] =>
      rowsOf(view, meaning, {
        first: MARGIN + view.theme.paint('accent', `${term} `.padEnd(column)),
        rest: MARGIN + ' '.repeat(column),
      });
    for (const entries of [named, [...INPUT, ...(view.theme.plain ? PLAIN_KEYS : KEYS)]])
      transcript.print(entries.flatMap(rowsFor));
  },
};

export const reasoning: SlashCommand = {
  name: 'reasoning',
  summary: "unfold or fold the model's reasoning",
  atOnce: true,
  run: ({ transcript }) => transcript.toggleReasoning(),
};
