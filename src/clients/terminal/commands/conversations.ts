import { listConversations } from '../../../app/conversations.ts';
import { pick, type SlashCommand } from './command.ts';

const MAX_LISTED = 50;

export const sessions: SlashCommand = {
  name: 'sessions',
  argument: '[words]',
  summary: 'find and resume another conversation',
  async run(chat, words) {
    const others = listConversations(chat.flags, words).filter(({ id }) => id !== chat.session.id);
    if (others.length === 0) return chat.transcript.say('No other conversation of this project was found.');
    const chosen = await pick(
      chat,
      'Resume which conversation?',
      others.slice(0, MAX_LISTED),
      ({ updated, title }) => `${updated.slice(0, 16).replace('T', ' ')}Z ${title}`,
    );
    if (chosen) await chat.open(chosen.id);
  },
};

export const clear: SlashCommand = {
  name: 'clear',
  summary: 'start a new conversation',
  async run(chat) {
    const kept = chat.hasHistory ? ' /sessions has the last one.' : '';
    await chat.open();
    chat.transcript.say(`This is a new conversation.${kept}`);
  },
};

export const exit: SlashCommand = {
  name: 'exit',
  summary: 'leave',
  atOnce: true,
  run(chat) {
    chat.leaving = true;
  },
};
