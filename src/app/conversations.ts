import { rmSync } from 'node:fs';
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
