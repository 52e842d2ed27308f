import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { HandlerStep } from '../../actions/action.ts';
import { Conversation } from '../../agent/conversation.ts';
import { ConversationStore, type StoredConversation } from '../../agent/conversation-store.ts';
import { digest } from '../../base/digest.ts';
import { attempt } from '../../base/errors.ts';
import type { Belongings, Said } from '../../links/runtimes/runtime.ts';
import { textIn } from '../../links/runtimes/their-files.ts';
import { keyedProviders } from '../../models/keys.ts';
import { readSecret } from '../../secrets/keyring.ts';
import type { Environment } from '../environment.ts';
import { addNote, MAX_NOTES, readNotes } from '../extensions/notes.ts';
import { assertSecretName, setKey } from '../secrets.ts';

/** One thing to carry over. */
export interface Item extends HandlerStep {
  hasArrived(): Promise<boolean> | boolean;
}

/** One kind of data, as it stands with one agent. */
export interface Offer {
  /** Finishes the sentence "Import …". */
  what: string;
  items: Item[];
  /** What of this kind stays behind. */
  limits: string;
}

export type Offering = (belongings: Belongings, environment: Environment, agent: string) => Offer;

const MAX_NOTE_LENGTH = 500;
const MAX_TITLE = 80;

export const offerKeys: Offering = ({ keys }, { home, env, project, redactor }) => {
  const found = keys?.() ?? [];
  // Whatever the answer, its notes and conversations may repeat them.
  for (const [, key] of found) redactor.add(key);
  const isNew = (name: string): boolean =>
    (attempt(() => assertSecretName(name) ?? true) ?? false) && !keyedProviders(home).get(name);
  const items = found
    .filter(([name]) => isNew(name))
    .map(
      ([name, key]): Item => ({
        description: `the key for ${name}`,
        handler: () => setKey({ env, dir: project.cwd }, name, key),
        hasArrived: async () => (await readSecret(name)) === key,
      }),
    );
  const limits =
    'Logins stay behind, since they were issued to that agent. A key that you have stored is not replaced.';
  return { what: 'API keys into the OS credential store. No provider is chosen by that', items, limits };
};

export const offerNotes: Offering = ({ noteFiles }, environment) => {
  const kept = readNotes(environment);
  // Hermes parts its entries with a section sign.
  const paragraphs = noteFiles.flatMap((path) => environment.redactor.redact(textIn(path)).split(/\n\s*(?:§\s*)?\n/));
  const notes = [...new Set(paragraphs.map((text) => text.replace(/\s+/g, ' ').trim()))].filter(
    (note) => note && !kept.includes(note),
  );
  const items = notes
    .filter(({ length }) => length <= MAX_NOTE_LENGTH)
    .slice(0, Math.max(0, MAX_NOTES - kept.length))
    .map(
      (note): Item => ({
        description: note,
        handler: () => addNote(environment, note),
        hasArrived: () => readNotes(environment).includes(note),
      }),
    );
  const left = notes.length - items.length;
  return {
    what: "notes as this project's. With tools.notes on, they are sent to its model",
    items,
    limits: left > 0 ? `${left} stay behind: a project keeps ${MAX_NOTES}, of ${MAX_NOTE_LENGTH} characters each.` : '',
  };
};

function save(
  stored: StoredConversation,
  said: readonly Said[],
  { project, redactor }: Environment,
  agent: string,
): void {
  const conversation = new Conversation(stored, project.root, redactor);
  try {
    // Nothing is known of what it had read, so no remembered answer holds where it is resumed.
    conversation.emit({ type: 'outside.content', source: agent });
    let turn = 0;
    for (const { role, text } of said) {
      if (role === 'user') {
        const task = redactor.redactSlice(text, 0, MAX_TITLE);
        conversation.emit({ type: 'turn.started', turn: ++turn, task, time: new Date().toISOString() });
        conversation.emit({ type: 'message', from: 'user', text });
      } else {
        const label = { provider: agent, model: 'unknown', location: 'remote' } as const;
        conversation.emit({ type: 'model.replied', text, calls: [], ...label });
      }
    }
  } finally {
    conversation.close();
  }
}

export const offerConversations: Offering = ({ conversations }, environment, agent) => {
  const { home, project, redactor } = environment;
  const byId = new Map<string, Said[]>();
  for (const said of conversations?.(project.root) ?? []) {
    if (typeof said.text !== 'string' || !said.text) continue;
    if (!byId.has(said.conversation)) byId.set(said.conversation, []);
    byId.get(said.conversation)?.push(said);
  }
  const store = new ConversationStore(home, project.root);
  const present = new Set([...store.list()].map(({ id }) => id));
  const items = [...byId].flatMap(([theirs, said]): Item[] => {
    const id = `${agent}-${digest(theirs).slice(0, 12)}`;
    if (present.has(id)) return [];
    let path = '';
    const handler = (): void => {
      const fresh = store.create();
      path = join(dirname(fresh.path), `${id}.jsonl`);
      save({ ...fresh, id, path }, said, environment, agent);
    };
    const title = redactor.redactSlice(said[0]?.text ?? '', 0, MAX_TITLE).replace(/\s+/g, ' ');
    return [{ description: `${id}: ${title}`, handler, hasArrived: () => existsSync(path) }];
  });
  const limits = conversations
    ? `Only the words of those that were held in ${project.root} come over, with no tool calls and no undo.`
    : 'Its conversations cannot be carried over: bugbuster does not read their format.';
  return { what: 'conversations', items, limits };
};
