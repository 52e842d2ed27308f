import { standingEvents } from '../../agent/transcript.ts';
import { formatBytes } from '../../base/byte-size.ts';
import type { AgentEvent, SavedEvent } from '../../protocol/events.ts';
import { FIX_CHECKS } from '../cli/readable.ts';
import {
  answerRows,
  approvalRows,
  callRows,
  diffRows,
  noteRows,
  outcomeRows,
  promptRows,
  resultRows,
  withShortHeaders,
} from './event-rows.ts';
import { barOf, clip, counted, linesOf, MARGIN, oneLine, rowsOf } from './layout.ts';
import { MarkdownStream } from './markdown-stream.ts';
import type { View } from './view.ts';

const REPLAYED_EVENTS = 30;
const REPLAYED_CHARACTERS = 8000;
const LIVE_OUTPUT_ROWS = 6;
const LIVE_CHARACTERS = 4000;
const MAX_REASONING = 100_000;
const BELOW_PHASE = ' '.repeat(12);
const FIX_STEPS = [...FIX_CHECKS, 'canary', 'read'];

/** Rows of one kind stand together, and a blank row parts them from the next kind. */
type Kind = 'reply' | 'tool' | 'other';

/** Turns a conversation's events into rows of the scrollback, and a few live ones below them. */
export class Transcript {
  /** What the agent is doing, in a word or two. */
  activity = 'Working';
  showsReasoning = false;
  readonly #view: View;
  readonly #markdown: MarkdownStream;
  readonly #started = new Set<string>();
  #last?: Kind;
  #reply: 'none' | 'begun' | 'shown' = 'none';
  #owesBlankRow = false;
  #reasoning = { text: '', open: false };
  #output = '';
  #model = '';
  /** A fix ends with its whole diff and a summary, so what leads up to those is kept short. */
  #fixing = false;

  constructor(view: View) {
    this.#view = view;
    this.#markdown = new MarkdownStream(view);
  }

  print(rows: readonly string[], kind: Kind = 'other', joined = false): void {
    if (rows.length === 0) return;
    this.#view.print(this.#last === undefined || joined ? rows : ['', ...rows]);
    this.#last = kind;
  }

  /** Text of bugbuster's own, or from anywhere: it is made harmless all the same. */
  say(text: string): void {
    this.print(rowsOf(this.#view, text));
  }

  note(text: string, level: 'info' | 'warning' | 'error' = 'info'): void {
    this.print(noteRows(this.#view, text, level));
  }

  /** Shows the end of a saved conversation. */
  replay(saved: readonly SavedEvent[], id: string): void {
    const events = standingEvents(saved);
    const hidden = Math.max(0, events.length - REPLAYED_EVENTS);
    const rest = hidden > 0 ? ` For ${counted(hidden, 'earlier event')}: bugbuster sessions show ${id}` : '';
    this.note(`Resumed conversation ${id}.${rest}`);
    for (const event of events.slice(hidden)) {
      const isLong = event.type === 'model.replied' && event.text.length > REPLAYED_CHARACTERS;
      this.show(isLong ? { ...event, text: `${event.text.slice(0, REPLAYED_CHARACTERS)}…` } : event);
    }
  }

  toggleReasoning(): void {
    this.showsReasoning = !this.showsReasoning;
    this.note(this.showsReasoning ? 'Reasoning is shown in full.' : 'Reasoning is folded.');
    if (this.showsReasoning && !this.#reasoning.open) this.#printReasoning();
  }

  liveRows(): string[] {
    const { theme, width } = this.#view;
    const tail = (text: string, count: number, prefix: string): string[] =>
      linesOf(
        text
          .slice(-LIVE_CHARACTERS)
          .replace(/^.*\r(?=.)/gm, '')
          .trimEnd(),
      )
        .slice(-count)
        .map((line) => clip(prefix + theme.paint('dim', line.slice(0, width)), width));
    if (this.#output) return tail(this.#output, LIVE_OUTPUT_ROWS, barOf(theme));
    if (this.#reasoning.open)
      return ['', ...rowsOf(this.#view, this.#reasoning.text.slice(-3 * width).trim(), { style: 'dim' }).slice(-2)];
    const rows = this.#markdown.preview();
    if (rows.length === 0) return [];
    if (this.#reply !== 'shown') return ['', ...this.#marked(rows)];
    return this.#owesBlankRow ? ['', ...rows] : rows;
  }

  show(event: AgentEvent): void {
    const view = this.#view;
    switch (event.type) {
      case 'turn.started':
        this.#fixing = false;
        this.activity = 'Working';
        break;
      case 'message':
        if (event.from === 'user') this.print(promptRows(view, event.text, event.images?.length));
        break;
      case 'model.started': {
        this.activity = 'Thinking';
        const model = `Model: ${event.model}, location: ${event.location}`;
        // Plain mode has no status line to say it in.
        if (view.theme.plain && model !== this.#model) this.note(model);
        this.#model = model;
        break;
      }
      case 'model.waiting':
        this.activity = event.retry ? `Waiting for retry ${event.retry}` : oneLine(event.reason);
        if (event.retry) this.note(`${event.reason} of ${event.seconds} s.`, 'warning');
        break;
      case 'reasoning.delta': {
        const before = this.#reasoning.open ? this.#reasoning.text : '';
        this.#reasoning = { text: (before + event.text).slice(-MAX_REASONING), open: true };
        break;
      }
      case 'text.delta':
        this.activity = 'Writing';
        if (this.#folds()) this.#output = (this.#output + event.text).slice(-LIVE_CHARACTERS);
        else this.#stream(event.text);
        break;
      case 'model.withdrawn':
        this.#endReply();
        this.note('The reply above broke off, and is withdrawn.', 'warning');
        break;
      case 'model.replied':
        if (this.#reply === 'none' && !this.#folds()) this.#stream(event.text);
        this.#endReply();
        break;
      case 'tool.started':
        this.activity = `Running ${oneLine(event.name)}`;
        this.#started.add(event.id);
        if (!this.#isSilent(event.name)) this.#printCall(event.name, event.summary);
        break;
      case 'tool.output':
        this.#output = (this.#output + event.text).slice(-LIVE_CHARACTERS);
        break;
      case 'tool.finished':
        this.activity = 'Working';
        this.#output = '';
        if (!this.#started.delete(event.id)) this.#printCall(event.name, event.status);
        else if (this.#isSilent(event.name) || (event.diff && this.#folds())) break;
        this.print(outcomeRows(view, event), 'other', true);
        break;
      case 'permission.requested':
        this.print(approvalRows(view, event));
        break;
      case 'permission.answered':
        this.print(answerRows(view, event), 'other', true);
        break;
      case 'question.asked':
        this.print(rowsOf(view, event.question, { first: view.theme.marks.reply, style: 'bold' }));
        break;
      case 'question.answered':
        if (event.text) this.print(promptRows(view, event.text));
        break;
      case 'context.reset':
        if (event.compacted) this.note('Older steps were dropped, to make room in the context.');
        break;
      case 'fix.phase': {
        this.#fixing = true;
        const first = MARGIN + view.theme.paint('keyword', event.phase.padEnd(10));
        this.print(rowsOf(view, event.detail, { first, rest: BELOW_PHASE }), 'tool', this.#last === 'tool');
        break;
      }
      case 'fix.summary':
        if (event.diff) this.print(diffRows(view, withShortHeaders(event.diff)));
        this.#stream(event.markdown);
        this.#endReply();
        break;
      case 'progress':
        this.activity = oneLine(event.label);
        if (event.total) this.activity += ` ${formatBytes(event.done ?? 0)} of ${formatBytes(event.total)}`;
        break;
      case 'notice':
        this.note(event.text, event.level);
        break;
      case 'result':
        this.#endReply();
        this.print(resultRows(view, event));
        break;
      default:
    }
  }

  #printCall(name: string, summary: string): void {
    const rows = this.#folds()
      ? rowsOf(this.#view, oneLine(`${name} ${summary}`), { rest: BELOW_PHASE, style: 'dim' })
      : callRows(this.#view, name, summary);
    this.print(rows, 'tool', this.#last === 'tool');
  }

  #folds(): boolean {
    return this.#fixing && !this.showsReasoning;
  }

  /** Calls that other events tell of. */
  #isSilent(tool: string): boolean {
    return tool === 'ask_user' || (this.#fixing && FIX_STEPS.includes(tool));
  }

  #stream(text: string): void {
    this.#endReasoning();
    if (this.#reply === 'none') this.#reply = 'begun';
    this.#printReply(this.#markdown.push(text));
  }

  #endReply(): void {
    this.#endReasoning();
    this.#printReply(this.#markdown.end());
    this.#reply = 'none';
    this.#output = '';
    this.#owesBlankRow = false;
  }

  /** A blank row waits for the row after it, so that a reply neither starts nor ends with one. */
  #printReply(rows: readonly string[]): void {
    for (const row of rows) {
      const isBlank = row.trim() === '';
      if (!isBlank && this.#reply !== 'shown') this.print(this.#marked([row]), 'reply');
      else if (!isBlank) this.print([row], 'reply', !this.#owesBlankRow && this.#last === 'reply');
      if (!isBlank) this.#reply = 'shown';
      this.#owesBlankRow = isBlank;
    }
  }

  #marked([first = '', ...rest]: readonly string[]): string[] {
    return [this.#view.theme.marks.reply + first.slice(MARGIN.length), ...rest];
  }

  #endReasoning(): void {
    if (!this.#reasoning.open) return;
    this.#reasoning.open = false;
    const words = this.#reasoning.text.match(/\S+/g)?.length ?? 0;
    const key = this.#view.theme.plain ? '/reasoning' : 'Ctrl-O';
    if (this.showsReasoning) this.#printReasoning();
    else if (words > 0) this.note(`Reasoned for ${counted(words, 'word')} (${key} unfolds them)`);
  }

  #printReasoning(): void {
    const text = this.#reasoning.text.trim();
    if (text) this.print(rowsOf(this.#view, text, { rest: barOf(this.#view.theme), style: 'dim' }));
  }
}
