import type { Message } from '../protocol/messages.ts';

const LEFT_OUT = '\n\n[An image was attached here. It is left out, because this model takes none.]';

export function hasImages(message: Message): boolean {
  return message.role === 'user' && (message.images?.length ?? 0) > 0;
}

/** A conversation for a model that takes no images, where an earlier model did. */
export function withoutImages(messages: readonly Message[]): Message[] {
  return messages.map((message) => (hasImages(message) ? { role: 'user', text: message.text + LEFT_OUT } : message));
}
