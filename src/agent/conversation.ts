import { rmSync } from 'node:fs';
import { type AgentEvent, type Emit, isSaved, type SavedEvent } from '../protocol/events.ts';
import type { Redactor } from '../secrets/redactor.ts';
import {
  type ConversationFile,
  FORMAT_VERSION,
  openForAppend,
  readEvents,
  type StoredConversation,
} from './conversation-store.ts';
import { type Transcript, transcriptOf } from './transcript.ts';

const NOT_RUN = 'This call was not run: the work was stopped first.';
const CUT_SHORT =
  'The work was stopped while this call ran. It may have partly taken effect; check before repeating it.';

/** An append-only list of events. All that is said or done passes through `emit`, and is redacted there. */
export class Conversation {
  readonly id: string;
  transcript: Transcript;
  readonly #path: string;
  readonly #file: ConversationFile;
  readonly #redactor: Redactor;
  readonly #listeners = new Set<Emit>();
  #header?: SavedEvent;
  /** The events as they were read, until one is added: a client that resumes asks for them at once. */
  #asOpened?: SavedEvent[];

  constructor(stored: StoredConversation, project: string, redactor: Redactor) {
    this.id = stored.id;
    this.#redactor = redactor;
    this.#file = openForAppend(stored);
    this.#path = stored.path;
    const events = this.events();
    this.#asOpened = events;
    this.transcript = transcriptOf(events);
    if (events.length > 0) return;
    const time = new Date().toISOString();
    this.#header = { type: 'session.started', version: FORMAT_VERSION, session: stored.id, project, time };
  }

  /** All that has been saved so far. */
  events(): SavedEvent[] {
    return [...(this.#asOpened ?? readEvents(this.#path))];
  }

  /** Forgets a turn and all after it. The file keeps them, since it is only ever added to. */
  rewind(turn: number): void {
    this.emit({ type: 'conversation.rewound', turn });
    this.transcript = transcriptOf(this.events());
  }

  /** Gives the function that ends the subscription. */
  subscribe(listener: Emit): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Throws where a saved event cannot be written; listeners have it all the same. */
  readonly emit = (given: AgentEvent): void => {
    const header = this.#header;
    this.#header = undefined;
    if (header) this.#publish(header);
    this.#publish(this.#redacted(given));
  };

  /** Every call must have a result before the next request. None is run again. */
  closeOpenCalls(): void {
    for (const { call, started } of [...this.transcript.openCalls.values()]) {
      const [status, output] = started ? (['failed', CUT_SHORT] as const) : (['refused', NOT_RUN] as const);
      this.emit({ type: 'tool.finished', id: call.id, name: call.name, status, output });
    }
  }

  close(): void {
    // A conversation in which nothing was said is not worth listing.
    if (this.#header) rmSync(this.#path, { force: true });
    this.#file.close();
  }

  #publish(event: AgentEvent): void {
    try {
      if (!isSaved(event)) return;
      this.#asOpened = undefined;
      this.transcript.apply(event);
      this.#file.append(event);
    } finally {
      for (const listener of this.#listeners) listener(event);
    }
  }

  #redacted(event: AgentEvent): AgentEvent {
    // A provider's state is signed and an image is not text: a change would only break them.
    if (event.type === 'model.replied')
      return { ...this.#redactor.redactAll({ ...event, state: undefined }), state: event.state };
    if (event.type === 'message') return { ...event, text: this.#redactor.redact(event.text) };
    if (event.type === 'file.seen') return event;
    return { ...this.#redactor.redactAll(event), type: event.type } as AgentEvent;
  }
}
