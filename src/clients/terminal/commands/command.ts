import { UsageError } from '../../../base/errors.ts';
import type { Chat } from '../chat.ts';

export interface SlashCommand {
  name: string;
  /** What may follow the name, as `/help` shows it. */
  argument?: string;
  summary: string;
  /** It runs also while the agent works. Any other waits until that work has ended. */
  atOnce?: boolean;
  /** It sends a prompt, which is shown in the command's place and can be steered. */
  talks?: boolean;
  /** A `Failure` that it throws is shown to the user. */
  run(chat: Chat, argument: string, commands: readonly SlashCommand[]): Promise<void> | void;
}

/** Lets the user choose among `items` by number. Gives `undefined` where they back out. */
export async function pick<T>(
  chat: Chat,
  title: string,
  items: readonly T[],
  label: (item: T) => string,
): Promise<T | undefined> {
  const choices = items.map((item, index) => ({ key: String(index + 1), label: label(item) }));
  const hint = chat.view.theme.plain ? 'An empty line goes back.' : 'Esc goes back.';
  const typed = await chat.view.ask({ title, choices, hint });
  const item = items[Number(typed) - 1];
  if (typed !== undefined && item === undefined)
    throw new UsageError(`"${typed}" is not a number from 1 to ${items.length}, so nothing was done.`);
  return item;
}
