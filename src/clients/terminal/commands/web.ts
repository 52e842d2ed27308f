import type { WebServer } from '../../server/server.ts';
import type { Chat } from '../chat.ts';
import type { SlashCommand } from './command.ts';

async function share(chat: Chat): Promise<WebServer> {
  const { startServer } = await import('../../server/server.ts');
  const loopback = { host: '127.0.0.1', port: 0, confirm: async () => false };
  return startServer(chat.environment, chat.flags, { ...loopback, guard: chat.guard, lent: () => chat.session });
}

export const web: SlashCommand = {
  name: 'web',
  summary: 'follow this conversation in the browser too',
  atOnce: true,
  async run(chat) {
    chat.web ??= share(chat).catch((error: unknown) => {
      chat.web = undefined;
      throw error;
    });
    const { url } = await chat.web;
    // No browser is started: the token would be in its arguments, which every process can read.
    chat.transcript.note('Open this address, and keep it to yourself. An approval can be answered there or here.');
    // As one row, which the terminal wraps by itself and so can still copy whole.
    chat.transcript.print([url]);
  },
};
