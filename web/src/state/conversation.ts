import { createParser } from 'eventsource-parser';
import { useLayoutEffect, useMemo, useReducer } from 'preact/hooks';
import type { StreamState } from '../../../src/clients/server/event-stream.ts';
import { ApiError, request } from './api.ts';
import { useWatched } from './hooks.ts';
import { Timeline } from './timeline.ts';

export interface Conversation extends StreamState {
  id: string;
  timeline: Timeline;
  /** Whether all that was said before has arrived. */
  loaded: boolean;
  error?: ApiError;
  lastEventId?: string;
}

const RETRY_MS = 700;

/** `EventSource` cannot send the token in a header, so the stream is read with `fetch`. */
async function readStream(conversation: Conversation, signal: AbortSignal, show: () => void): Promise<void> {
  const headers = { 'last-event-id': conversation.lastEventId ?? '' };
  const response = await request(`/sessions/${conversation.id}/events`, { headers, signal });
  const parser = createParser({
    onEvent({ id, event, data }) {
      if (event === 'state') Object.assign(conversation, JSON.parse(data), { loaded: true, error: undefined });
      else conversation.timeline.apply(JSON.parse(data));
      conversation.lastEventId = id ?? conversation.lastEventId;
    },
  });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader?.read(); chunk?.value !== undefined && !signal.aborted; chunk = await reader?.read()) {
    parser.feed(chunk.value);
    if (conversation.loaded) show();
  }
}

async function follow(conversation: Conversation, signal: AbortSignal, show: () => void): Promise<void> {
  while (!signal.aborted) {
    try {
      await readStream(conversation, signal, show);
    } catch (error) {
      if (error instanceof ApiError && error.status !== 0) {
        conversation.error = error;
        return show();
      }
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Follows a conversation, and takes up where it was after a dropped connection. */
export function useConversation(id: string | undefined): Conversation | undefined {
  const conversation = useMemo(
    () => (id === undefined ? undefined : { id, timeline: new Timeline(), loaded: false, working: false }),
    [id],
  );
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  // A browser allows six connections to one server, so a hidden tab gives its own up.
  const hidden = useWatched(document, 'visibilitychange', () => document.hidden);
  useLayoutEffect(() => {
    if (!conversation || hidden) return undefined;
    const controller = new AbortController();
    let frame = 0;
    void follow(conversation, controller.signal, () => {
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => redraw(undefined));
    });
    return () => controller.abort();
  }, [conversation, hidden]);
  return conversation;
}
