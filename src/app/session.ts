import { type Agent, runLoop } from '../agent/loop.ts';
import { readInstructions, systemPrompt } from '../agent/system-prompt.ts';
import { quoteUntrusted } from '../agent/untrusted.ts';
import { Failure, UsageError } from '../base/errors.ts';
import type { FixOptions } from '../fix/context.ts';
import type { Command } from '../protocol/commands.ts';
import { type Emit, type Ending, EXIT_CODES, type ModelLabel, type ResultEvent, Stop } from '../protocol/events.ts';
import type { Image } from '../protocol/messages.ts';
import { assemble, type Parts, type SessionOptions } from './assemble.ts';
import type { Environment } from './environment.ts';
import { endingOf } from './failure.ts';
import { type ModelChoice, routeOf } from './model-choice.ts';

export interface Task {
  prompt: string;
  /** Text that goes with the prompt as data, such as piped input. */
  input?: string;
  images?: Image[];
}

/** Eight or more characters with no space among them, and not only letters: what a pasted credential looks like. */
const MAYBE_CREDENTIAL = /(?<!\S)(?=\S{8})\S*?[\d=_@]|pass|secret|token|key/i;

/** One conversation with the agent. Clients send it commands and render its events. */
export class Session {
  readonly #parts: Parts;
  #running?: AbortController;
  #resumeJobs?: () => void;
  /** The provider that `switchModel` last named. */
  #provider?: string;

  constructor(environment: Environment, options: SessionOptions = {}) {
    this.#parts = assemble(environment, options);
  }

  get id(): string {
    return this.#parts.conversation.id;
  }

  /** Gives the function that ends the subscription. */
  subscribe(listener: Emit): () => void {
    return this.#parts.conversation.subscribe(listener);
  }

  send(command: Command): void {
    switch (command.type) {
      case 'permission.answer':
        this.#parts.approvals.answer(command.id, command.answer);
        break;
      case 'interrupt':
        this.#running?.abort(new Stop('interrupted', 'Interrupted.'));
        break;
    }
  }

  /** Works on one task. It does not reject: a failure is a result too. */
  run({ prompt, input, images }: Task): Promise<ResultEvent> {
    const text = input ? `${prompt}\n\n${quoteUntrusted(input)}` : prompt;
    return this.#turn(prompt, text, (agent, signal) => {
      const model = agent.models.current;
      if (images?.length && model?.facts.images === false)
        throw new UsageError(`${model.label.model} takes no images. Leave them out, or choose a model that does.`);
      agent.conversation.emit({ type: 'message', from: 'user', text, images });
      return runLoop(agent, {}, signal);
    });
  }

  /** Changes the model for the turns that follow. Where the new one cannot be opened, it rejects and the old stays. */
  async switchModel({ provider = this.#provider, model }: ModelChoice): Promise<ModelLabel> {
    const { signal } = this.#claim();
    try {
      const { label } = await this.#parts.models.reroute(routeOf(this.#parts, { provider, model }), signal);
      this.#provider = provider;
      return label;
    } finally {
      this.#running = undefined;
    }
  }

  /** Makes the failing tests pass and proves it, or leaves the project as it was. It does not reject either. */
  fix(options: FixOptions = {}): Promise<ResultEvent> {
    const words = [options.description, options.test].filter(Boolean).join('\n');
    return this.#turn(`fix ${options.description ?? ''}`.trim(), words, async (agent, signal) => {
      const { fix } = await import('../fix/fix.ts');
      return fix({ ...this.#parts, agent, signal }, options);
    });
  }

  async close(): Promise<void> {
    const { sandbox, workspace, models, conversation, log } = this.#parts;
    await sandbox.stop();
    for (const part of [workspace, models, conversation, log]) part.close();
  }

  #claim(): AbortController {
    if (this.#running) throw new Failure('This conversation is busy. Wait for its result, or interrupt it.');
    this.#running = new AbortController();
    return this.#running;
  }

  /** `words` is all of the user's text that the turn may send. */
  async #turn(
    task: string,
    words: string,
    work: (agent: Agent, signal: AbortSignal) => Promise<Ending>,
  ): Promise<ResultEvent> {
    const { conversation, trail, models, redactor, config } = this.#parts;
    const running = this.#claim();
    const limit = `Stopped after ${config.agent.max_time} s (agent.max_time).`;
    const timer = setTimeout(() => running.abort(new Stop('limit', limit)), config.agent.max_time * 1000);

    let ending: Ending & { exitCode?: number };
    try {
      ending = await work(await this.#beginTurn(task, words, running.signal), running.signal);
    } catch (error) {
      ending = endingOf(running.signal.aborted ? running.signal.reason : error);
    }
    let changed: string[] = [];
    try {
      changed = await this.#endTurn();
    } catch (error) {
      if (ending.outcome !== 'error') ending = endingOf(error);
    }
    clearTimeout(timer);
    this.#running = undefined;

    const { outcome, reason, exitCode = EXIT_CODES[outcome] } = ending;
    const rest = { session: this.id, changed, exitCode, usage: { ...models.totals }, sentTo: [...trail.sentTo] };
    trail.sentTo.clear();
    const result: ResultEvent = { type: 'result', outcome, reason: redactor.redact(reason), ...rest };
    try {
      conversation.emit(result);
    } catch {
      // Listeners have the result, and a conversation resumes as well without it.
    }
    return result;
  }

  async #beginTurn(task: string, words: string, signal: AbortSignal): Promise<Agent> {
    const { conversation, workspace, trail, models, gate, redactor, config } = this.#parts;
    const surveyed = workspace.survey();
    models.rewind();
    const model = await models.open(signal);
    const instructions = readInstructions(workspace.access);
    // In a large project the search for secret files may still be under way. Only plain words, to a model on this
    // device, go out before it ends.
    const texts = [words, ...instructions.map(({ text }) => text)];
    const mayLeave = model.label.location !== 'device' || config.fallback_providers.length > 0;
    if (mayLeave || texts.some((text) => MAYBE_CREDENTIAL.test(text))) await surveyed;

    conversation.closeOpenCalls();
    trail.beginTask(task);
    conversation.emit({
      type: 'turn.started',
      task: redactor.redactSlice(task, 0, 200),
      time: new Date().toISOString(),
    });
    await workspace.beginTurn(this.id, redactor.redactSlice(task, 0, 200));
    this.#resumeJobs?.();
    return {
      conversation,
      models,
      gate,
      system: systemPrompt(instructions, model.facts.window, redactor),
      settings: config.agent,
    };
  }

  async #endTurn(): Promise<string[]> {
    const { conversation, workspace, sandbox, gate } = this.#parts;
    // Between turns every change is the user's, so background jobs stand still until the next one.
    this.#resumeJobs = await sandbox.pause();
    const { changes, takenBack } = await workspace.endTurn();
    if (takenBack) gate.reportTakenBack(takenBack);
    conversation.closeOpenCalls();
    return workspace.changedFiles(changes);
  }
}
