import type { ContextView } from '../../../app/session.ts';
import type { Message } from '../../../protocol/messages.ts';
import { barOf, counted, rowsOf } from '../layout.ts';
import type { SlashCommand } from './command.ts';

function sizeOf({ tokens, window, model }: ContextView): string {
  return `About ${counted(tokens, 'token')} of ${window}, for ${model.model} (${model.location}).`;
}

function textOf(message: Message): string {
  const images = message.role === 'user' ? (message.images ?? []).map(({ mediaType }) => `[${mediaType}]`) : [];
  const calls = message.role === 'assistant' ? message.calls.map((call) => `${call.name} ${call.arguments}`) : [];
  return [message.text, ...images, ...calls].filter(Boolean).join('\n');
}

export const context: SlashCommand = {
  name: 'context',
  summary: 'show exactly what is sent to the model',
  async run({ session, transcript, view, status }) {
    const sent = await session.context();
    const section = (title: string, text: string): void =>
      transcript.print([...rowsOf(view, title, { style: 'bold' }), ...rowsOf(view, text, { rest: barOf(view.theme) })]);
    section('system', sent.system);
    section('tools', sent.tools.map((tool) => JSON.stringify(tool)).join('\n'));
    for (const message of sent.messages) section(message.role, textOf(message));
    transcript.say(`${sizeOf(sent)} Nothing else is sent.`);
    status.reread();
  },
};

export const compact: SlashCommand = {
  name: 'compact',
  summary: 'drop older steps, to make room in the context',
  async run({ session, transcript }) {
    const before = await session.context();
    const after = await session.context(true);
    transcript.say(
      `${sizeOf(after)} ${after.tokens < before.tokens ? `It was ${before.tokens}.` : 'There was nothing to drop.'}`,
    );
  },
};
