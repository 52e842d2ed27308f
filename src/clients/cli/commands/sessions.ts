import { conversationEvents, deleteConversation, listConversations } from '../../../app/conversations.ts';
import type { Options } from '../../../app/environment.ts';
import { markdownOf } from '../../../protocol/markdown-export.ts';
import { print, printJson } from '../output.ts';
import { inert } from '../terminal-text.ts';

type Flags = Options & { json?: boolean };

export function list(words: string[], flags: Flags): number {
  const found = listConversations(flags, words.join(' '));
  for (const summary of found) {
    if (flags.json) printJson(summary);
    else
      print(
        `${summary.id}  ${summary.updated.slice(0, 16)}Z  ${inert(summary.title).replace(/\s+/g, ' ').slice(0, 70)}\n`,
      );
  }
  if (found.length === 0) process.stderr.write('No conversation of this project was found.\n');
  return 0;
}

/** As Markdown, or with `--json` as the saved events. */
export function show(id: string, flags: Flags): number {
  for (const event of conversationEvents(flags, id)) {
    if (flags.json) printJson(event);
    const block = flags.json ? '' : markdownOf(event);
    if (block) print(`${inert(block)}\n\n`);
  }
  return 0;
}

export async function remove(id: string, flags: Flags): Promise<number> {
  print(`Deleted ${await deleteConversation(flags, id)}.\n`);
  return 0;
}
