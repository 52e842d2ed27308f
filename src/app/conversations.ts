import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ConversationStore, openForAppend, readEvents, type StoredConversation } from '../agent/conversation-store.ts';
import { grantKey, grantStore } from '../gate/approvals.ts';
import { forgetPrompts } from '../models/embedded/embedded-wire.ts';
import type { SavedEvent } from '../protocol/events.ts';
import { removeScratch } from '../sandbox/scratch.ts';
import { type Options, placesOf } from './environment.ts';

export interface ConversationSummary {
  id: string;
  /** ISO 8601 */
  updated: string;
  /** The start of its first prompt. */
  title: string;
}

const HISTORY_PROMPTS = 100;
const HISTORY_BYTES = 8 * 1024 * 1024;

function storeFor(options: Options): ConversationStore {
  const { home, root } = placesOf(options);
  return new ConversationStore(home, root);
}

function summarise({ id, path, updated }: StoredConversation, words: string): ConversationSummary[] {
  let title: string | undefined;
  let matches = words === '';
  for (const event of readEvents(path)) {
    if (event.type === 'turn.started') title ??= event.task;
    const spoken = event.type === 'message' || event.type === 'model.replied';
    matches ||= spoken && event.text.toLowerCase().includes(words);
    if (matches && title !== undefined) return [{ id, updated: new Date(updated).toISOString(), title }];
  }
  return [];
}

/** This project's conversations, the latest first. With `search`, those in which it was said. */
export function listConversations(options: Options, search = ''): ConversationSummary[] {
  return [...storeFor(options).list()].flatMap((stored) => summarise(stored, search.toLowerCase()));
}

/** What the user lately typed in this project, oldest first. It comes from the conversations, and is deleted with them. */
export function recentPrompts(options: Options): string[] {
  const prompts: string[] = [];
  let room = HISTORY_BYTES;
  for (const { path } of storeFor(options).list()) {
    if (room < 0 || prompts.length >= HISTORY_PROMPTS) break;
    room -= Math.max(statSync(path).size, HISTORY_BYTES / HISTORY_PROMPTS);
    const said = [...readEvents(path)].flatMap((event) =>
      event.type === 'message' && event.from === 'user' ? [event.text] : [],
    );
    prompts.unshift(...said.slice(-HISTORY_PROMPTS));
  }
  return prompts.slice(-HISTORY_PROMPTS);
}

/** A conversation's whole id, and when its file last changed. */
export function findConversation(options: Options, id: string): Pick<StoredConversation, 'id' | 'updated'> {
  return storeFor(options).find(id);
}

export function conversationEvents(options: Options, id: string): Iterable<SavedEvent> {
  return readEvents(storeFor(options).find(id).path);
}

/** Deletes a conversation with its temporary files and remembered answers. Its rows in the audit log stay. */
export async function deleteConversation(options: Options, id: string): Promise<string> {
  const { home, root } = placesOf(options);
  const stored = storeFor(options).find(id);
  // Holding the file shows that no other process is using it.
  const file = openForAppend(stored);
  rmSync(stored.path);
  file.close();
  grantStore(home).set(grantKey(root, stored.id), undefined);
  removeScratch(join(home, 'scratch', stored.id));
  // The embedded engine's saved prompts hold the conversation's words too.
  await forgetPrompts(home, AbortSignal.timeout(30_000));
  return stored.id;
}
