import { digest } from '../base/digest.ts';
import type { Config } from '../config/schema.ts';
import { Stop } from '../protocol/events.ts';
import type { ToolCall } from '../protocol/messages.ts';

interface Result {
  status: string;
  changed?: string[];
}

/** Shorter replies are patter, such as "Let me read the next file", and may repeat while the work gets on. */
const PATTER_WORDS = 10;
const TAIL_CHARACTERS = 4000;
const CHECK_EVERY = 500;

function loop(what: string): Stop {
  return new Stop('loop', `The model is going round in circles: ${what}. Tell it what to do differently.`);
}

/** Notices a model that repeats itself from step to step. Work that changes files starts most counts anew. */
export class LoopDetector {
  readonly #settings: Config['agent']['loop_detection'];
  #streak = { call: '', length: 0 };
  #sinceChange = new Map<string, number>();
  #texts: Set<string>[] = [];

  constructor(settings: Config['agent']['loop_detection']) {
    this.#settings = settings;
  }

  /** Takes one reply with the results of its calls, and throws a `Stop` on a loop. */
  check(text: string, calls: readonly ToolCall[], results: readonly Result[]): void {
    const { repeat_threshold, tool_repeat_threshold } = this.#settings;
    let learnt = false;
    for (const [index, { name, arguments: json }] of calls.entries()) {
      const call = digest(`${name}\0${canonical(json)}`);
      this.#streak = { call, length: this.#streak.call === call ? this.#streak.length + 1 : 1 };
      if (this.#streak.length >= repeat_threshold)
        throw loop(`it made the same ${name} call ${repeat_threshold} times in a row`);
      if (results[index]?.changed?.length) {
        this.#sinceChange = new Map();
        this.#texts = [];
        continue;
      }
      const count = (this.#sinceChange.get(call) ?? 0) + 1;
      this.#sinceChange.set(call, count);
      if (count >= tool_repeat_threshold)
        throw loop(`it made the same ${name} call ${count} times, with nothing changed`);
      learnt ||= count === 1 && results[index]?.status === 'ok';
    }
    this.#checkText(text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [], learnt);
  }

  #checkText(words: string[], learnt: boolean): void {
    const { text_similarity_threshold: threshold, text_similarity_window: window } = this.#settings;
    const set = new Set(words);
    if (words.length < (learnt ? PATTER_WORDS : 3)) this.#texts = [];
    else this.#texts = [...this.#texts.filter((earlier) => similarity(earlier, set) >= threshold), set];
    if (this.#texts.length >= window)
      throw loop(`its last ${window} replies said nearly the same, with nothing changed`);
  }
}

/** For one reply: takes its text as it streams, and throws a `Stop` once its end is one passage over and over. */
export function repetitionGuard(): (text: string) => void {
  let tail = '';
  let unchecked = 0;
  return (text) => {
    tail += text;
    unchecked += text.length;
    if (unchecked < CHECK_EVERY || tail.length < TAIL_CHARACTERS) return;
    unchecked = 0;
    tail = tail.slice(-TAIL_CHARACTERS);
    const period = tail.indexOf(tail.slice(0, TAIL_CHARACTERS * 0.75), 1);
    if (period > 0 && tail.startsWith(tail.slice(period))) throw loop('its reply repeats one passage without end');
  };
}

/** The share of their words that two texts have in common. */
function similarity(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  const common = [...a].filter((word) => b.has(word)).length;
  return common / (a.size + b.size - common);
}

/** The same for arguments that differ only in spacing or in the order of their keys. */
function canonical(json: string): string {
  try {
    return JSON.stringify(Object.entries(JSON.parse(json)).sort(([a], [b]) => (a < b ? -1 : 1)));
  } catch {
    return json;
  }
}
