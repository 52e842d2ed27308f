import type { SavedEvent } from '../protocol/events.ts';
import { quoteUntrusted } from './untrusted.ts';

const MAX_REQUESTS = 12;
const MAX_STEPS = 30;
const TEST_COMMAND = /(?:\b|_)(?:tests?|pytest|unittest|vitest|jest|mocha|ctest|rspec|tox|verify)\b/;

/** The head and the tail of a text, so that a quote keeps both of its tags. */
export function clip(text: string, room: number): string {
  if (text.length <= room) return text;
  const half = Math.max(0, Math.floor(room / 2) - 15);
  const whole = (part: string): string => part.replace(/\p{Cs}/gu, '');
  return `${whole(text.slice(0, half))}\n[${text.length - 2 * half} characters left out]\n${whole(text.slice(text.length - half))}`;
}

/**
 * What must outlive a compaction, gathered from the events as they pass. No model writes it: that would be a slow
 * extra request, and a small model drops the very facts that matter.
 */
export class Recap {
  /** The first of them, and the latest few. */
  #requests: string[] = [];
  #harnessNote = '';
  #lastWords = '';
  #changed = new Set<string>();
  #steps: string[] = [];
  /** Of the calls under way. A hook's or a sub-agent's lie within another. */
  readonly #summaries = new Map<string, string>();
  #lastTest?: string;
  #lastResult = '';

  apply(event: SavedEvent): void {
    switch (event.type) {
      case 'message':
        if (event.from === 'harness' && this.#requests.length > 0) this.#harnessNote = event.text;
        else if (this.#requests.push(event.text) > MAX_REQUESTS) this.#requests.splice(1, 1);
        break;
      case 'model.replied':
        this.#lastWords = event.text.trim() || this.#lastWords;
        break;
      case 'tool.started':
        this.#summaries.set(event.id, event.summary);
        break;
      case 'tool.finished': {
        const step = `${event.name} ${clip(this.#summaries.get(event.id) ?? '', 120).replaceAll('\n', ' ')}`.trim();
        if (this.#steps.push(`${step} (${event.status})`) > MAX_STEPS) this.#steps.shift();
        for (const path of event.changed ?? []) this.#changed.add(path);
        this.#lastResult = `${step}\n${event.output}`;
        // Any command will do until one has looked like a test run.
        const isTest = TEST_COMMAND.test(step) || !TEST_COMMAND.test(this.#lastTest?.split('\n', 1)[0] ?? '');
        if (event.exitCode !== undefined && isTest) this.#lastTest = this.#lastResult;
        this.#summaries.delete(event.id);
        break;
      }
      case 'context.reset':
        if (event.compacted) break;
        this.#requests = event.text ? [event.text] : [];
        this.#changed = new Set();
        this.#steps = [];
        this.#harnessNote = this.#lastWords = this.#lastResult = '';
        this.#lastTest = undefined;
        break;
      default:
    }
  }

  /** In about `room` characters. `kept` are texts that stay in the prompt, and need no repeating. */
  text(room: number, kept: readonly string[]): string {
    const requests = this.#requests.filter((request) => !kept.includes(request));
    if (this.#steps.length === 0 && !this.#lastWords) return fitAll(requests, room).join('\n\n');
    const stepRoom = Math.floor(room / 8);
    const sections: [title: string, text: string, quoted: boolean][] = [
      ['Files that you changed', [...this.#changed].join('\n'), true],
      ['Your last steps', this.#steps.join('\n').slice(-stepRoom), true],
      ['The last test run', this.#lastTest ?? '', true],
      ['The last result', kept.length > 0 || this.#lastResult === this.#lastTest ? '' : this.#lastResult, true],
      ['You last said', kept.includes(this.#lastWords) ? '' : clip(this.#lastWords, stepRoom), true],
      ['Note', kept.includes(this.#harnessNote) ? '' : this.#harnessNote, false],
    ];
    const present = sections.filter(([, text]) => text !== '');
    // The user's words come first in the claim on room: they can be found nowhere else.
    const words = fitAll(requests, room * 0.6).join('\n\n');
    const texts = fitAll(
      present.map(([, text]) => text),
      room - words.length,
    );
    const blocks = present.map(([title, , quoted], index) => {
      const text = texts[index] ?? '';
      return `${title}:\n${quoted ? quoteUntrusted(text) : text}`;
    });
    return [words, 'Earlier steps were dropped to save room. Go on from here.', ...blocks].filter(Boolean).join('\n\n');
  }
}

/** Shares out the room: short texts stay whole, and long ones get equal parts of the rest. */
function fitAll(texts: readonly string[], room: number): string[] {
  let left = room;
  let share = room;
  for (const [index, length] of texts
    .map((text) => text.length)
    .sort((a, b) => a - b)
    .entries()) {
    share = Math.max(200, left / (texts.length - index));
    if (length > share) break;
    left -= length;
  }
  return texts.map((text) => clip(text, share));
}
