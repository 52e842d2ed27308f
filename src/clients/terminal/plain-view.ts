import { createInterface, type Interface } from 'node:readline';
import { monotonicMs } from '../../base/clock.ts';
import { print } from '../cli/output.ts';
import { oneLine } from './layout.ts';
import { Theme } from './theme.ts';
import { QUIET_MS, type Question, type View, type ViewHost } from './view.ts';

/** Lines that a terminal sends closer together than this were pasted. */
const PASTE_GAP_MS = 15;

/** Whole lines of text with no escape codes and no redrawing: for screen readers, dumb terminals and pipes. */
export class PlainView implements View {
  readonly theme: Theme;
  readonly width = Number.POSITIVE_INFINITY;
  readonly #attended: boolean;
  #lines?: Interface;
  #asking?: { question: Question; since: number; answer(typed: string | undefined): void };
  #atPrompt = false;
  #ended = false;

  constructor(env: NodeJS.ProcessEnv, attended: boolean) {
    this.theme = new Theme(env, true);
    this.#attended = attended;
  }

  start(host: ViewHost): void {
    const burst: string[] = [];
    let timer: NodeJS.Timeout | undefined;
    const flush = (): void => {
      clearTimeout(timer);
      if (burst.length > 0) this.#take(burst.splice(0).join('\n').trim(), host);
    };
    // A busy process meets its timer before the next line, although that is waiting to be read.
    const flushIfQuiet = (): void => {
      const { length } = burst;
      setImmediate(() => burst.length === length && flush());
    };
    // The terminal's own line editing is what a screen reader follows best.
    this.#lines = createInterface({ input: process.stdin, terminal: false, crlfDelay: Number.POSITIVE_INFINITY });
    this.#lines.on('line', (line) => {
      this.#atPrompt = false;
      burst.push(line);
      clearTimeout(timer);
      if (this.#attended) timer = setTimeout(flushIfQuiet, PASTE_GAP_MS);
      else flush();
    });
    this.#lines.on('error', () => this.#lines?.close());
    this.#lines.on('close', () => {
      flush();
      this.#ended = true;
      this.#asking?.answer(undefined);
      host.endOfInput();
    });
  }

  print(rows: readonly string[]): void {
    print(`${this.#atPrompt ? '\n' : ''}${rows.join('\n')}\n`);
    this.#atPrompt = false;
  }

  refresh(): void {}

  ready(): void {
    if (this.#attended && !this.#atPrompt) print('> ');
    this.#atPrompt = this.#attended;
  }

  ask(question: Question, signal?: AbortSignal): Promise<string | undefined> {
    const { title, choices, hint } = question;
    this.print([
      oneLine(title),
      ...choices.map(({ key, label }) => `  ${key}: ${oneLine(label)}`),
      ...(hint ? [hint] : []),
    ]);
    if (!this.#attended || this.#ended) return Promise.resolve(undefined);
    this.#asking?.answer(undefined);
    this.ready();
    return new Promise((resolve) => {
      const answer = (typed: string | undefined): void => {
        if (this.#asking?.answer === answer) this.#asking = undefined;
        resolve(typed);
      };
      this.#asking = { question, since: monotonicMs(), answer };
      signal?.addEventListener('abort', () => answer(undefined));
    });
  }

  offerDraft(text: string): void {
    this.print([`Not sent: ${oneLine(text)}`]);
  }

  close(): void {
    this.#lines?.removeAllListeners('close').close();
  }

  #take(text: string, host: ViewHost): void {
    const asking = this.#asking;
    if (!asking) {
      if (text) host.submit(text, text.includes('\n') ? '' : text);
      else this.ready();
      return;
    }
    const typed = text || asking.question.fallback;
    const isEarly = asking.question.unbidden && monotonicMs() - asking.since < QUIET_MS;
    if (isEarly) this.print(['That was typed before the question. Please answer again.']);
    if (isEarly || (!typed && asking.question.unbidden)) this.ready();
    else asking.answer(typed);
  }
}
