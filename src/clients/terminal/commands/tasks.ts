import { INIT_PROMPT } from '../../../app/standard-prompts.ts';
import type { SlashCommand } from './command.ts';

export const fix: SlashCommand = {
  name: 'fix',
  argument: '[bug]',
  summary: 'make the failing tests pass, and prove it',
  async run(chat, description) {
    chat.assertNotPlanning();
    await chat.session.fix({ description: description || undefined });
  },
};

export const plan: SlashCommand = {
  name: 'plan',
  argument: '[task]',
  summary: 'only read, until you accept a plan',
  talks: true,
  async run(chat, task) {
    chat.planning = task !== '' || !chat.planning;
    if (task) await chat.prompt(task);
    else
      chat.transcript.note(
        chat.planning ? 'Planning: the model may only read. What is the task?' : 'No longer planning.',
      );
  },
};

export const init: SlashCommand = {
  name: 'init',
  summary: 'write AGENTS.md for this project',
  talks: true,
  async run(chat) {
    chat.assertNotPlanning();
    await chat.prompt(INIT_PROMPT);
  },
};
