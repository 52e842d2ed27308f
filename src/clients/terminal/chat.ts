import { standingEvents } from '../../agent/transcript.ts';
import type { Environment, Options } from '../../app/environment.ts';
import { endingOf } from '../../app/failure.ts';
import { attachmentsIn } from '../../app/mentions.ts';
import type { ModelChoice } from '../../app/model-choice.ts';
import { Session, type Task } from '../../app/session.ts';
import { PLAN_ACCEPTED, planPrompt } from '../../app/standard-prompts.ts';
import { monotonicMs } from '../../base/clock.ts';
import { UsageError } from '../../base/errors.ts';
import type { AgentEvent } from '../../protocol/events.ts';
import type { CrashGuard } from '../cli/crash-guard.ts';
import type { WebServer } from '../server/server.ts';
import { answerRequests } from './requests.ts';
import { Status } from './status.ts';
import { Transcript } from './transcript.ts';
import type { View } from './view.ts';

export interface ChatOptions {
  environment: Environment;
  flags: Options;
  view: View;
  guard: CrashGuard;
  /** Whether somebody is at the keyboard. Piped lines never answer an approval. */
  attended: boolean;
}

/** The open conversation as the terminal shows it. Slash commands work on this. */
export class Chat {
  readonly environment: Environment;
  readonly flags: Options;
  readonly view: View;
  readonly guard: CrashGuard;
  readonly transcript: Transcript;
  /** The live conversation. `/clear` and `/sessions` put another in its place. */
  session: Session;
  status: Status;
  /** Turns only read, until a plan is accepted. */
  planning = false;
  /** The user's words that the model has yet to be shown. */
  readonly unsent: string[] = [];
  /** Set to leave. */
  leaving = false;
  /** That of the last turn. */
  exitCode = 0;
  /** The web app that `/web` has started. */
  web?: Promise<WebServer>;
  readonly #options: ChatOptions;
  #choice: ModelChoice;
  #turnSince?: number;
  #hasHistory = false;
  #unsubscribe?: () => void;

  constructor(options: ChatOptions, resume?: string | true) {
    this.#options = options;
    this.environment = options.environment;
    this.flags = options.flags;
    this.view = options.view;
    this.guard = options.guard;
    this.#choice = { model: options.flags.model };
    this.transcript = new Transcript(this.view);
    this.session = this.#create(resume);
    this.status = new Status(this.session, this.environment.config);
  }

  /** Whether there is anything to resume. */
  get hasHistory(): boolean {
    return this.#hasHistory;
  }

  /** When the turn under way began, whichever client began it. */
  get turnSince(): number | undefined {
    return this.#turnSince;
  }

  /** Shows the conversation so far, and follows it from now on. */
  attach(): void {
    const { session, transcript, view, status } = this;
    const saved = session.events();
    this.#hasHistory = saved.length > 0;
    this.guard.session = this.#hasHistory ? session.id : undefined;
    if (this.hasHistory) transcript.replay(saved, session.id);
    const answer = this.#options.attended ? answerRequests(session, view) : undefined;
    this.#unsubscribe = session.subscribe((event) => {
      this.#track(event);
      status.apply(event);
      transcript.show(event);
      answer?.(event);
      view.refresh();
    });
    // After the first frame, so that the user can type meanwhile.
    setImmediate(() => this.#checkSandbox(session, status));
  }

  /** Changes to another conversation, or to a new one. Where that cannot be opened, this one stays. */
  async open(resume?: string): Promise<void> {
    const previous = this.session;
    this.session = this.#create(resume);
    this.status = new Status(this.session, this.environment.config);
    this.planning = false;
    this.#unsubscribe?.();
    this.attach();
    await previous.close();
  }

  async switchModel(choice: ModelChoice): Promise<void> {
    const { provider, model, location } = await this.session.switchModel(choice);
    this.#choice = { provider, model };
    this.status.reread();
    this.transcript.note(
      `Now using ${model} from ${provider} (${location}).`,
      location === 'device' ? 'info' : 'warning',
    );
  }

  /** A turn for the user's words. Only paths in `typed` are attached. */
  async prompt(text: string, typed = text): Promise<void> {
    const task: Task = { prompt: this.planning ? planPrompt(text) : text, readOnly: this.planning };
    this.unsent.push(text);
    let outcome: string;
    try {
      ({ outcome } = await this.session.run({ ...task, ...attachmentsIn(typed, this.environment) }));
    } finally {
      for (const unsent of this.unsent.splice(0)) this.view.offerDraft(unsent);
    }
    if (this.planning && outcome === 'done') await this.#offerPlan();
  }

  steer(text: string): void {
    this.unsent.push(text);
    this.session.send({ type: 'steer', text });
  }

  /** What the user typed to start a turn. */
  promptOf(turn: number): string | undefined {
    const events = standingEvents(this.session.events());
    const next = events[events.findIndex((event) => event.type === 'turn.started' && event.turn === turn) + 1];
    return next?.type === 'message' && next.from === 'user' ? next.text : undefined;
  }

  assertNotPlanning(): void {
    if (this.planning) throw new UsageError('Nothing is changed while you plan. Type /plan to stop planning.');
  }

  /** Shows a failure. A fault in bugbuster itself is thrown on, to be reported as a crash. */
  fail(error: unknown): void {
    const { reason, unexpected, outcome } = endingOf(error);
    if (unexpected) throw error;
    this.transcript.note(this.environment.redactor.redact(reason), outcome === 'interrupted' ? 'warning' : 'error');
  }

  #create(resume?: string | true): Session {
    const { environment, attended, guard } = this.#options;
    const { provider = environment.config.default_provider, model } = this.#choice;
    const config = { ...environment.config, default_provider: provider };
    return new Session(
      { ...environment, config },
      { model, resume, attended, interactive: attended, stderr: guard.stderr },
    );
  }

  #track(event: AgentEvent): void {
    if (event.type === 'turn.started') {
      this.#hasHistory = true;
      this.guard.session = this.session.id;
      this.#turnSince = monotonicMs();
    } else if (event.type === 'result') {
      this.#turnSince = undefined;
      this.exitCode = event.exitCode;
    } else if (event.type === 'message' && event.from === 'user') this.unsent.shift();
  }

  async #checkSandbox(session: Session, status: Status): Promise<void> {
    // Where the check itself fails, so will the first command, which says why.
    const problem = await session.sandboxProblem().catch(() => null);
    if (problem === null || session !== this.session) return;
    status.sandbox = problem === undefined ? 'on' : 'missing';
    if (problem)
      this.transcript.note(`There is no sandbox, so each command needs your approval. ${problem}`, 'warning');
    this.view.refresh();
  }

  async #offerPlan(): Promise<void> {
    const answer = await this.view.ask({
      title: 'Carry out this plan?',
      choices: [
        { key: 'y', label: 'Yes' },
        { key: 'n', label: 'No, keep planning' },
      ],
      hint: 'Or type what to change in it.',
      unbidden: true,
    });
    if (answer === undefined || /^no?$/i.test(answer)) return;
    this.planning = !/^y(?:es)?$/i.test(answer);
    await this.prompt(this.planning ? answer : PLAN_ACCEPTED);
  }
}
