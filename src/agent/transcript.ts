import type { SavedEvent } from '../protocol/events.ts';
import type { Message, ToolCall } from '../protocol/messages.ts';
import { Recap } from './recap.ts';
import { quoteUntrusted } from './untrusted.ts';

/** What the model and the gate need of a conversation, built from its events one at a time. */
export class Transcript {
  /** The next prompt. It only grows at its end, until the context is reset. */
  messages: Message[] = [];
  /** The calls of the last reply that have no result yet, each with whether it began to run. */
  readonly openCalls = new Map<string, { call: ToolCall; started: boolean }>();
  /** For each file, a fingerprint of the contents that the model last saw. */
  readonly seen = new Map<string, string>();
  sawOutsideContent = false;
  /** The highest number that a turn has had. */
  turns = 0;
  readonly standingTurns: Extract<SavedEvent, { type: 'turn.started' }>[] = [];
  /** How many calls the last reply made. */
  stepSize = 0;
  readonly recap = new Recap();

  apply(event: SavedEvent): void {
    this.recap.apply(event);
    switch (event.type) {
      case 'turn.started':
        this.turns = Math.max(this.turns, event.turn);
        this.standingTurns.push(event);
        break;
      case 'message':
        this.messages.push({ role: 'user', text: event.text, images: event.images });
        break;
      case 'model.replied':
        this.messages.push({ role: 'assistant', text: event.text, calls: event.calls, state: event.state });
        this.stepSize = event.calls.length;
        for (const call of event.calls) this.openCalls.set(call.id, { call, started: false });
        break;
      case 'tool.started': {
        const open = this.openCalls.get(event.id);
        if (open) open.started = true;
        break;
      }
      case 'tool.finished': {
        // A call that bugbuster made itself has no place in the prompt.
        const call = this.openCalls.get(event.id)?.call;
        if (!call) break;
        this.openCalls.delete(event.id);
        const advice = event.advice ? `\nThe user says: ${event.advice}` : '';
        this.messages.push({
          role: 'tool',
          callId: event.id,
          name: call.name,
          text: quoteUntrusted(event.output) + advice,
        });
        break;
      }
      case 'context.reset': {
        const kept = this.messages.slice(this.messages.length - event.kept);
        this.messages = event.text ? [{ role: 'user', text: event.text }, ...kept] : kept;
        break;
      }
      case 'file.seen':
        this.seen.set(event.path, event.fingerprint);
        break;
      case 'outside.content':
        this.sawOutsideContent = true;
        break;
      default:
    }
  }
}

/** A conversation's events without those that were rewound. */
export function standingEvents(events: Iterable<SavedEvent>): SavedEvent[] {
  const standing: SavedEvent[] = [];
  for (const event of events) {
    if (event.type !== 'conversation.rewound') standing.push(event);
    else {
      const start = standing.findIndex((earlier) => earlier.type === 'turn.started' && earlier.turn >= event.turn);
      if (start >= 0) standing.length = start;
    }
  }
  return standing;
}

export function transcriptOf(events: readonly SavedEvent[]): Transcript {
  const transcript = new Transcript();
  for (const event of standingEvents(events)) transcript.apply(event);
  for (const event of events) {
    if (event.type === 'turn.started') transcript.turns = Math.max(transcript.turns, event.turn);
    // A rewind does not take back what outside content may have left in the sandbox.
    if (event.type === 'outside.content') transcript.sawOutsideContent = true;
  }
  return transcript;
}
