import type { AgentEvent, ModelLabel } from '../../../src/protocol/events.ts';
import type { Progress } from '../../../src/protocol/progress.ts';

export type EventOf<Type extends AgentEvent['type']> = Extract<AgentEvent, { type: Type }>;

export interface Reply {
  type: 'reply';
  label?: ModelLabel;
  text: string;
  reasoning: string;
  streaming: boolean;
}

export interface ToolRun {
  type: 'tool';
  name: string;
  summary: string;
  output: string;
  finished?: EventOf<'tool.finished'>;
  /** The run in which a fix proves that the tests can still fail. */
  mustFail?: boolean;
}

export type Approval = EventOf<'permission.requested'> & Partial<Pick<EventOf<'permission.answered'>, 'answer'>>;
export type Question = EventOf<'question.asked'> & { answer?: string };

export type Item =
  | Reply
  | ToolRun
  | Approval
  | Question
  | EventOf<'turn.started' | 'message' | 'fix.phase' | 'fix.summary' | 'notice' | 'files.restored' | 'result'>;

const MAX_LIVE_OUTPUT = 20_000;

/** What the page shows of a conversation. An item that changes is replaced, so that only it is drawn again. */
export class Timeline {
  readonly items: Item[] = [];
  /** Where the last turn begins among the items. */
  turnStart = 0;
  /** The phase of the fix that is under way. */
  phase?: EventOf<'fix.phase'>['phase'];
  /** What is being waited for. */
  activity?: Progress;
  /** Goes up whenever files may have changed for good. */
  revision = 0;
  /** The calls, approvals and questions that have not ended, by their place among the items. */
  readonly #open = new Map<string, number>();
  #draft?: number;

  apply(event: AgentEvent): void {
    this.activity = undefined;
    switch (event.type) {
      case 'turn.started':
        this.#settle();
        this.turnStart = this.items.push(event) - 1;
        break;
      case 'result':
      case 'files.restored':
        this.#settle();
        this.revision++;
        this.items.push(event);
        break;
      case 'conversation.rewound': {
        const start = this.items.findIndex((item) => item.type === 'turn.started' && item.turn >= event.turn);
        if (start >= 0) this.items.length = start;
        this.revision++;
        this.#note(`The conversation was taken back to before turn ${event.turn}.`);
        break;
      }
      case 'model.started':
        this.#reply(() => ({ label: event, text: '', reasoning: '' }));
        break;
      case 'model.withdrawn':
        this.#reply(() => ({ text: '', reasoning: '' }));
        break;
      case 'text.delta':
        this.#reply(({ text }) => ({ text: text + event.text }));
        break;
      case 'reasoning.delta':
        this.#reply(({ reasoning }) => ({ reasoning: reasoning + event.text }));
        break;
      case 'model.replied':
        this.#reply(() => ({ label: event, text: event.text, streaming: false }));
        this.#draft = undefined;
        break;
      case 'model.waiting':
        this.activity = { label: `${event.reason} (${event.seconds} s)` };
        break;
      case 'progress':
        this.activity = event;
        break;
      case 'tool.started': {
        const { id, name, summary } = event;
        const before = this.items.findLast((item) => item.type === 'tool');
        const mustFail = name === 'test' && before?.name === 'canary';
        this.#begin(`tool ${id}`, { type: 'tool', name, summary, output: '', mustFail });
        break;
      }
      case 'tool.output':
        this.#amend<ToolRun>(`tool ${event.id}`, (run) => ({
          output: (run.output + event.text).slice(-MAX_LIVE_OUTPUT),
        }));
        break;
      case 'tool.finished': {
        const key = `tool ${event.id}`;
        if (!this.#open.has(key)) this.#begin(key, { type: 'tool', name: event.name, summary: '', output: '' });
        this.#amend<ToolRun>(key, () => ({ output: event.output, finished: event }));
        this.#open.delete(key);
        break;
      }
      case 'permission.requested':
        this.#begin(`approval ${event.id}`, event);
        break;
      case 'permission.answered':
        this.#amend<Approval>(`approval ${event.id}`, () => ({ answer: event.answer }));
        break;
      case 'question.asked':
        this.#begin(`question ${event.id}`, event);
        break;
      case 'question.answered':
        this.#amend<Question>(`question ${event.id}`, () => ({ answer: event.text }));
        break;
      case 'outside.content':
        this.#note(`Content from ${event.source} came in, so remembered level 2 answers are asked again.`);
        break;
      case 'context.reset':
        if (event.compacted) this.#note('Older steps were dropped, to fit the window of the model.');
        break;
      case 'fix.phase':
        this.phase = event.phase;
        this.items.push(event);
        break;
      case 'message':
      case 'fix.summary':
      case 'notice':
        this.items.push(event);
        break;
      default:
    }
  }

  /** A reply that never ended is no part of the conversation. */
  #settle(): void {
    if (this.#draft !== undefined) this.#reply(() => ({ text: '', reasoning: '' }));
    this.#draft = undefined;
    this.phase = undefined;
    this.#open.clear();
  }

  #note(text: string): void {
    this.items.push({ type: 'notice', level: 'info', text });
  }

  #reply(change: (reply: Reply) => Partial<Reply>): void {
    this.#draft ??= this.items.push({ type: 'reply', text: '', reasoning: '', streaming: true }) - 1;
    const reply = this.items[this.#draft] as Reply;
    this.items[this.#draft] = { ...reply, ...change(reply) };
  }

  #begin(key: string, item: Item): void {
    this.#open.set(key, this.items.push(item) - 1);
  }

  #amend<Kind extends Item>(key: string, change: (item: Kind) => Partial<Kind>): void {
    const index = this.#open.get(key);
    if (index === undefined) return;
    const item = this.items[index] as Kind;
    this.items[index] = { ...item, ...change(item) };
  }
}
