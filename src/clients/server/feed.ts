import { type AgentEvent, isSaved } from '../../protocol/events.ts';

/** A client's place: how many saved events it has had, and the number of the next live one. */
export interface Cursor {
  saved: number;
  live: number;
}

interface LiveEntry {
  /** How many saved events came before it. */
  after: number;
  json: string;
}

const MAX_LIVE_BYTES = 8 * 1024 * 1024;
const ENTRY_OVERHEAD = 96;
const BATCH_BYTES = 64 * 1024;
/** Clients are served in rounds, so that a burst of events costs each of them one write. */
const ROUND_MS = 15;
/** Each of these repeats what the live events before it said. */
const SETTLING: readonly AgentEvent['type'][] = ['model.replied', 'tool.finished', 'result'];

const sizeOf = ({ json }: LiveEntry): number => json.length + ENTRY_OVERHEAD;

/**
 * One conversation's events, kept once for all clients. A client is only a cursor into them, so one that stalls
 * queues nothing. Of the live events the latest are kept; a saved event repeats what the older ones said.
 */
export class Feed {
  /** The approvals and questions of the running turn that wait for an answer. */
  readonly waiting = new Set<string>();
  readonly #saved: string[] = [];
  readonly #wakers = new Set<() => void>();
  readonly #live: LiveEntry[] = [];
  #liveBytes = 0;
  /** Numbering from the clock keeps a cursor from an earlier feed behind all that this one holds. */
  #firstLive = Date.now() * 1000;
  #unsettled = this.#firstLive;
  #round?: NodeJS.Timeout;
  #inTurn = false;

  get savedCount(): number {
    return this.#saved.length;
  }

  /** Whether the last turn has no result yet. */
  get inTurn(): boolean {
    return this.#inTurn;
  }

  readonly push = (event: AgentEvent): void => {
    // A provider's own state is not redacted, and of no use to a client.
    const json = JSON.stringify(event.type === 'model.replied' ? { ...event, state: undefined } : event);
    if (isSaved(event)) this.#saved.push(json);
    else this.#pushLive({ after: this.#saved.length, json });
    if (SETTLING.includes(event.type)) this.#unsettled = this.#firstLive + this.#live.length;
    if (event.type === 'permission.requested' || event.type === 'question.asked') this.waiting.add(event.id);
    if (event.type === 'permission.answered' || event.type === 'question.answered') this.waiting.delete(event.id);
    if (event.type === 'turn.started' || event.type === 'result') {
      this.#inTurn = event.type === 'turn.started';
      this.waiting.clear();
    }
    this.wake();
  };

  /** A new client gets all that is saved, and the live events of the step under way. */
  start(): Cursor {
    return { saved: 0, live: this.#unsettled };
  }

  /** The next events as server-sent frames, moving the cursor past them. Empty where it has caught up. */
  read(cursor: Cursor): string {
    cursor.live = Math.max(cursor.live, this.#firstLive);
    let frames = '';
    while (frames.length < BATCH_BYTES) {
      const live = this.#live[cursor.live - this.#firstLive];
      const isLive = live !== undefined && live.after <= cursor.saved;
      const json = isLive ? live.json : this.#saved[cursor.saved];
      if (json === undefined) break;
      cursor[isLive ? 'live' : 'saved']++;
      frames += `id: ${cursor.saved}-${cursor.live}\ndata: ${json}\n\n`;
    }
    return frames;
  }

  /** Resolves at the next round. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#wakers.add(resolve));
  }

  wake(): void {
    if (this.#wakers.size === 0) return;
    this.#round ??= setTimeout(() => {
      this.#round = undefined;
      for (const wake of this.#wakers) wake();
      this.#wakers.clear();
    }, ROUND_MS);
  }

  #pushLive(entry: LiveEntry): void {
    this.#live.push(entry);
    this.#liveBytes += sizeOf(entry);
    if (this.#liveBytes <= MAX_LIVE_BYTES) return;
    const dropped = this.#live.splice(0, Math.ceil(this.#live.length / 4));
    this.#firstLive += dropped.length;
    for (const old of dropped) this.#liveBytes -= sizeOf(old);
  }
}
