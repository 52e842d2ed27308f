import { type Channel, isWorking } from './desk.ts';
import type { Cursor } from './feed.ts';
import { type Call, Refused } from './requests.ts';

/** Sent as the event `state`, once a client has caught up and whenever it changes. */
export interface StreamState {
  /** Whether a turn is running here, so that its questions can be answered. */
  working: boolean;
}

const MAX_STREAMS = 256;
const HEARTBEAT_MS = 15_000;

function cursorOf(lastId: string | undefined, { feed }: Channel): Cursor {
  if (!lastId) return feed.start();
  const [, saved, live] = /^(\d{1,9})-(\d{1,16})$/.exec(lastId) ?? [];
  if (live === undefined || Number(saved) > feed.savedCount)
    throw new Refused(400, 'Last-Event-ID is not an id from this stream. Leave it out to start from the beginning.');
  return { saved: Number(saved), live: Number(live) };
}

/** Server-sent events. The next batch is only made once the connection has taken the last one. */
export function eventStream(call: Call, channel: Channel): Response {
  if (channel.streams >= MAX_STREAMS)
    throw new Refused(429, `This conversation has ${MAX_STREAMS} streams open already. Close one, then try again.`);
  const cursor = cursorOf(call.req.header('last-event-id'), channel);
  let told: boolean | undefined;
  let closed = false;
  channel.streams++;
  call.env.outgoing.once('close', () => {
    closed = true;
    channel.streams--;
  });

  async function next(): Promise<string> {
    for (const since = Date.now(); !closed && Date.now() - since < HEARTBEAT_MS; await channel.feed.changed()) {
      const frames = channel.feed.read(cursor);
      if (frames) return frames;
      if (told === isWorking(channel)) continue;
      told = isWorking(channel);
      return `event: state\ndata: ${JSON.stringify({ working: told } satisfies StreamState)}\n\n`;
    }
    return ':\n\n';
  }

  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const frames = await next();
        if (!closed) controller.enqueue(Buffer.from(frames));
      },
    },
    { highWaterMark: 0 },
  );
  return call.body(body, 200, { 'content-type': 'text/event-stream', 'transfer-encoding': 'chunked' });
}
