import type { Agent } from '../agent/loop.ts';
import { readInstructions, systemPrompt } from '../agent/system-prompt.ts';
import { Failure } from '../base/errors.ts';
import { learnStoredKeys } from '../models/keys.ts';
import { type Ending, EXIT_CODES, type ResultEvent, Stop } from '../protocol/events.ts';
import type { Parts } from './assemble.ts';
import { endingOf } from './failure.ts';

/** Eight or more characters with no space among them, and not only letters: what a pasted credential looks like. */
const MAYBE_CREDENTIAL = /(?<!\S)(?=\S{8})\S*?[\d=_@]|pass|secret|token|key/i;
const MAX_TITLE = 200;

type Worked = Ending & { exitCode?: number; changed: string[] };

/** Runs one conversation's work, one piece at a time. A turn is what one undo reverts. */
export class Turns {
  readonly #parts: Parts;
  readonly #steering: string[] = [];
  #running?: { controller: AbortController; ended: Promise<unknown> };
  #resumeJobs?: () => void;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get busy(): boolean {
    return this.#running !== undefined;
  }

  /** Resolves once the work under way has ended. */
  async interrupt(): Promise<void> {
    this.#running?.controller.abort(new Stop('interrupted', 'Interrupted.'));
    await this.#running?.ended;
  }

  steer(text: string): void {
    if (this.busy) this.#steering.push(text);
    else this.#parts.conversation.emit({ type: 'message', from: 'user', text });
  }

  /** Runs work that nothing else may overlap. */
  alone<T>(work: (controller: AbortController) => Promise<T>): Promise<T> {
    return this.#alone(work, (value) => value);
  }

  async #alone<T, R>(work: (controller: AbortController) => Promise<T>, after: (value: T) => R): Promise<R> {
    if (this.#running) throw new Failure('This conversation is busy. Wait for its result, or interrupt it.');
    const controller = new AbortController();
    const result = Promise.resolve(controller)
      .then(work)
      .finally(() => {
        this.#running = undefined;
      })
      .then(after);
    this.#running = { controller, ended: result.catch(() => {}) };
    return result;
  }

  /** `words` is all of the user's text that the turn may send. A failure is a result too. */
  run(task: string, words: string, work: (signal: AbortSignal) => Promise<Ending>): Promise<ResultEvent> {
    const seconds = this.#parts.config.agent.max_time;
    const attempt = async (controller: AbortController): Promise<Worked> => {
      const { signal } = controller;
      const limit = new Stop('limit', `Stopped after ${seconds} s (agent.max_time).`);
      const timer = setTimeout(() => controller.abort(limit), seconds * 1000);
      const ending = await this.#begin(task, words)
        .then(() => work(signal))
        .catch((error: unknown) => this.#endingOf(signal.aborted ? signal.reason : error));
      clearTimeout(timer);
      return this.#end().then(
        (changed) => ({ ...ending, changed }),
        (error: unknown) => ({ ...(ending.outcome === 'error' ? ending : this.#endingOf(error)), changed: [] }),
      );
    };
    // The result goes out once the conversation is free, so that a client may answer it with more work.
    return this.#alone(attempt, (worked) => this.#report(worked));
  }

  #endingOf(error: unknown): Ending & { exitCode: number } {
    const ending = endingOf(error);
    const report = ending.unexpected && this.#parts.reportFault(error);
    return report
      ? { ...ending, reason: `${ending.reason}\nThe conversation is kept. The trace is in ${report}` }
      : ending;
  }

  #report({ outcome, reason, exitCode = EXIT_CODES[outcome], changed }: Worked): ResultEvent {
    const { conversation, trail, models, redactor } = this.#parts;
    const rest = {
      session: conversation.id,
      changed,
      exitCode,
      usage: { ...models.totals },
      sentTo: [...trail.sentTo],
    };
    trail.sentTo.clear();
    const result: ResultEvent = { type: 'result', outcome, reason: redactor.redact(reason), ...rest };
    try {
      conversation.emit(result);
    } catch {
      // Listeners have the result, and a conversation resumes as well without it.
    }
    return result;
  }

  /** Opens the model, and gives what a loop works with. */
  async agent(signal: AbortSignal): Promise<Agent> {
    const { conversation, workspace, models, gate, redactor, config, extensions } = this.#parts;
    models.rewind();
    const model = await models.open(signal);
    const instructions = readInstructions(workspace.access);
    const mayLeave = model.label.location !== 'device' || config.fallback_providers.length > 0;
    if (mayLeave || instructions.some(({ text }) => MAYBE_CREDENTIAL.test(text))) await workspace.survey();
    const { window } = model.facts;
    const system = [systemPrompt(instructions, window, redactor), ...(await extensions.guidance(window))].join('\n\n');
    return { conversation, models, gate, system, settings: config.agent, takeSteering: () => this.#takeSteering() };
  }

  #takeSteering(): boolean {
    const texts = this.#steering.splice(0);
    for (const text of texts) this.#parts.conversation.emit({ type: 'message', from: 'user', text });
    return texts.length > 0;
  }

  async #begin(task: string, words: string): Promise<void> {
    const { conversation, workspace, trail, redactor } = this.#parts;
    // In a large project the search for secret files takes a while. Only plain words go ahead of it.
    const surveyed = workspace.survey();
    if (MAYBE_CREDENTIAL.test(words)) await Promise.all([surveyed, learnStoredKeys(this.#parts)]);
    await workspace.catchUpWithUser();

    const title = redactor.redactSlice(task, 0, MAX_TITLE);
    const turn = conversation.transcript.turns + 1;
    conversation.closeOpenCalls();
    trail.beginTask(task);
    conversation.emit({ type: 'turn.started', turn, task: title, time: new Date().toISOString() });
    workspace.beginTurn({ session: conversation.id, number: turn, task: title });
    this.#resumeJobs?.();
  }

  async #end(): Promise<string[]> {
    const { conversation, workspace, sandbox } = this.#parts;
    // Between turns every change is the user's, so background jobs stand still until the next one.
    this.#resumeJobs = await sandbox.pause();
    const changes = await workspace.endTurn();
    conversation.closeOpenCalls();
    // What the user typed too late for this turn is there for the next.
    this.#takeSteering();
    return workspace.changedFiles(changes);
  }
}
