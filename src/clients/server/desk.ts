import { conversationEvents, findConversation } from '../../app/conversations.ts';
import type { Environment, Options } from '../../app/environment.ts';
import { Session } from '../../app/session.ts';
import { attempt, UsageError } from '../../base/errors.ts';
import type { ResultEvent, SavedEvent } from '../../protocol/events.ts';
import type { CrashGuard } from '../cli/crash-guard.ts';
import { Feed } from './feed.ts';
import { Refused } from './requests.ts';

/** A conversation that a client has asked for. Reading one takes no `Session`, and so no lock on it. */
export interface Channel {
  id: string;
  feed: Feed;
  streams: number;
  /** The requests that are using its `Session`, and when one last did. */
  requests: number;
  used: number;
  /** When its file had last changed, as of the last reading. */
  read?: number;
  open?: { session: Session; borrowed: boolean; unsubscribe(): void };
}

const TICK_MS = 1000;
/** After this, a conversation that was only reviewed is free again for other processes. */
const LINGER_MS = 5000;

export const isWorking = ({ open, feed }: Channel): boolean => open?.session.busy === true && feed.inTurn;

/** The conversations that the server has in hand. One works at a time, so that each change has one author. */
export class Desk {
  readonly #environment: Environment;
  readonly #options: Options;
  readonly #guard: CrashGuard;
  readonly #lent: () => Session | undefined;
  readonly #channels = new Map<string, Channel>();
  readonly #closing = new Set<Promise<void>>();
  readonly #timer = setInterval(() => this.#tick(), TICK_MS).unref();
  /** Where work last began. It stays open, for the sake of its background jobs. */
  #latest?: string;

  /** `lent` gives the conversation that another client of this process has open. */
  constructor(environment: Environment, options: Options, guard: CrashGuard, lent: () => Session | undefined) {
    this.#environment = environment;
    this.#options = options;
    this.#guard = guard;
    this.#lent = lent;
  }

  /** The conversation to show first. */
  get current(): Channel | undefined {
    const lent = this.#borrow();
    return [...this.#channels.values()].find(isWorking) ?? lent ?? this.#channels.get(this.#latest ?? '');
  }

  channel(given: string): Channel {
    this.#borrow();
    const known = this.#channels.get(given);
    if (known?.open) return known;
    try {
      const { id, updated } = findConversation(this.#options, given);
      const channel = this.#channelOf(id);
      if (!channel.open && channel.read !== updated) catchUp(channel, conversationEvents(this.#options, id));
      channel.read = updated;
      return channel;
    } catch (error) {
      throw error instanceof UsageError ? new Refused(404, error.message) : error;
    }
  }

  /** Begins a turn, in a new conversation where none is named. Its result comes as an event. */
  async begin(id: string | undefined, work: (session: Session) => Promise<ResultEvent>): Promise<string> {
    while (this.#closing.size > 0) await Promise.all(this.#closing);
    this.#borrow();
    const busy = [...this.#channels.values()].find(({ open }) => open?.session.busy);
    if (busy) throw new Refused(409, `Conversation ${busy.id} is at work. Wait for its result, or interrupt it.`);
    const session = this.#sessionOf(id === undefined ? undefined : this.channel(id));
    this.#latest = session.id;
    void work(session);
    return session.id;
  }

  async withSession<T>(id: string, work: (session: Session) => Promise<T>): Promise<T> {
    while (this.#closing.size > 0) await Promise.all(this.#closing);
    const channel = this.channel(id);
    channel.requests++;
    try {
      return await work(this.#sessionOf(channel));
    } finally {
      channel.requests--;
      channel.used = Date.now();
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const channel of this.#channels.values()) this.#release(channel);
    await Promise.all(this.#closing);
  }

  #channelOf(id: string): Channel {
    const channel = this.#channels.get(id) ?? { id, feed: new Feed(), streams: 0, requests: 0, used: 0 };
    this.#channels.set(id, channel);
    return channel;
  }

  #sessionOf(channel: Channel | undefined): Session {
    if (channel?.open) return channel.open.session;
    const options = { model: this.#options.model, resume: channel?.id, attended: true, interactive: true };
    const session = new Session(this.#environment, { ...options, stderr: this.#guard.stderr });
    this.#guard.follow(session, this.#environment);
    this.#attach(session, false);
    return session;
  }

  #attach(session: Session, borrowed: boolean): Channel {
    const channel = this.#channelOf(session.id);
    catchUp(channel, session.events());
    channel.open = { session, borrowed, unsubscribe: session.subscribe(channel.feed.push) };
    channel.feed.wake();
    return channel;
  }

  /** Follows the other client from one conversation to the next. */
  #borrow(): Channel | undefined {
    const session = this.#lent();
    for (const channel of this.#channels.values()) {
      if (channel.open?.borrowed && channel.open.session !== session) this.#release(channel);
    }
    const channel = session && this.#channels.get(session.id);
    return channel?.open ? channel : session && this.#attach(session, true);
  }

  #release(channel: Channel): void {
    const { open } = channel;
    channel.open = undefined;
    open?.unsubscribe();
    if (!open || open.borrowed) return;
    const closing: Promise<void> = open.session
      .close()
      // Whatever it could not end goes with the process.
      .catch(() => {})
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  /** Lets go of what nobody uses, and reads what other processes have added to the rest. */
  #tick(): void {
    attempt(() => this.#borrow());
    for (const channel of this.#channels.values()) {
      const { id, open, streams, requests, used, feed } = channel;
      const needed = requests > 0 || id === this.#latest || open?.borrowed || open?.session.busy;
      if (!needed && Date.now() - used > LINGER_MS) this.#release(channel);
      if (!channel.open && streams === 0) this.#channels.delete(id);
      else if (!channel.open) attempt(() => this.channel(id));
      feed.wake();
    }
  }
}

function catchUp({ feed }: Channel, events: Iterable<SavedEvent>): void {
  for (const event of [...events].slice(feed.savedCount)) feed.push(event);
}
