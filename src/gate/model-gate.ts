import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../base/errors.ts';
import type { Config } from '../config/schema.ts';
import { CallIds } from '../models/call-ids.ts';
import { hasImages, withoutImages } from '../models/images.ts';
import type { Contact, Model, Provider, Route } from '../models/model.ts';
import { nextAttempt } from '../models/retry.ts';
import { Timeout, type Timeouts, type Watch, watched } from '../models/watchdog.ts';
import { type Delta, ModelError, type ModelRequest, type Reply } from '../models/wire.ts';
import type { Emit, ModelLabel, Totals } from '../protocol/events.ts';
import type { Usage } from '../protocol/messages.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { AuditTrail } from './audit-trail.ts';

export interface ModelGateOptions {
  route: Route;
  settings: Timeouts & Pick<Config['agent'], 'max_retries'>;
  trail: AuditTrail;
  redactor: Redactor;
  emit: Emit;
  /** The embedded engine died during a request. `log` is the path of its standard error. */
  onDeadEngine?(error: Error, log: string): void;
}

/** One provider of the route, and what has been learnt of it. */
interface Leg {
  provider: Provider;
  model?: Model;
  /** It has answered before, if only with an error. */
  wasUp?: boolean;
  offDevice?: boolean;
}

/** A provider cannot be reached, or its retries are spent. */
class GaveUp extends ModelError {}

const TOKENS_PER_PRICE = 1_000_000;

/** The one way to a model. Every request is logged before it is sent, and is held to the timeouts. */
export class ModelGate {
  readonly totals: Totals = { input: 0, output: 0, cached: 0 };
  readonly #options: ModelGateOptions;
  readonly #ids = new CallIds();
  readonly #warned = new Set<string>();
  #legs: Leg[];
  #position = 0;
  #spentBefore = 0;

  constructor(options: ModelGateOptions) {
    this.#options = options;
    this.#legs = options.route.map((provider) => ({ provider }));
  }

  /** The model in use, once `open` has been called. A fallback changes it. */
  get current(): Model | undefined {
    return this.#legs[this.#position]?.model;
  }

  get first(): Provider {
    return this.#legs[0]?.provider ?? this.#options.route[0];
  }

  /** Finds out what the model can do. No prompt is sent. */
  open(signal: AbortSignal): Promise<Model> {
    return this.#alongRoute(signal, async (model) => model);
  }

  /** The tokens since `rewind`. */
  get spent(): number {
    return this.totals.input + this.totals.output - this.#spentBefore;
  }

  /** Begins a task: the first provider gets another chance after a fallback. */
  rewind(): void {
    this.#position = 0;
    this.#spentBefore += this.spent;
  }

  /** Takes another route. Where its first provider cannot be opened, this throws and the old route stays. */
  async reroute([provider, ...fallbacks]: Route, signal: AbortSignal): Promise<Model> {
    const leg: Leg = { provider };
    const model = await this.#open(leg, signal);
    this.close();
    this.#legs = [leg, ...fallbacks.map((fallback) => ({ provider: fallback }))];
    this.rewind();
    return model;
  }

  /**
   * `request` must be redacted already, as everything that comes from a conversation is. `onText` gets each piece of
   * text or reasoning as it came, from every attempt; what it throws cancels the request and is thrown on. A prompt
   * that overflows is the caller's to shrink: the error is thrown once `current.facts.window` has been lowered.
   * With `quiet`, clients are not shown the reply as it comes.
   */
  ask(
    request: ModelRequest,
    signal: AbortSignal,
    onText?: (text: string) => void,
    quiet = false,
  ): Promise<Reply & ModelLabel> {
    return this.#alongRoute(signal, async (model) => {
      const reply = await this.#attempt(model, this.#fitted(request, model), signal, onText, quiet);
      this.#count(model, reply.usage);
      return { ...reply, calls: this.#ids.assign(reply.calls, request.messages), ...model.label };
    });
  }

  close(): void {
    for (const { model } of this.#legs) model?.wire.close();
  }

  /** Does `work` with the provider in use, and with each fallback in turn for as long as they give up. */
  async #alongRoute<T>(signal: AbortSignal, work: (model: Model) => Promise<T>): Promise<T> {
    const reasons: string[] = [];
    for (const leg of this.#legs.slice(this.#position)) {
      const position = this.#legs.indexOf(leg);
      try {
        return await this.#withRetries(leg, signal, async () => {
          const model = leg.model ?? (await this.#open(leg, signal));
          if (position !== this.#position) this.#announce(model, reasons);
          this.#position = position;
          return work(model);
        });
      } catch (error) {
        signal.throwIfAborted();
        // A fallback that is forbidden or set up wrongly does not stand in the way of the next one.
        const isUnusable = reasons.length > 0 && !leg.model && error instanceof Failure;
        if (!(error instanceof GaveUp) && !isUnusable) throw error;
        reasons.push(reasons.length > 0 ? `Fallback ${leg.provider.name}: ${error.message}` : error.message);
      }
    }
    throw new ModelError(reasons.join('\n'));
  }

  #announce({ label }: Model, reasons: readonly string[]): void {
    const text = `${reasons.join('\n')}\nFalling back to ${label.provider}: ${label.model} (${label.location}).`;
    this.#options.emit({ type: 'notice', level: 'warning', text });
  }

  async #withRetries<T>(leg: Leg, signal: AbortSignal, attempt: () => Promise<T>): Promise<T> {
    const { settings, emit } = this.#options;
    let lastFault = '';
    for (let failed = 1, timedOut = 0; ; failed++) {
      try {
        return await attempt();
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof ModelError) || error.fault.kind === 'fatal' || error.fault.kind === 'overflow')
          throw error;
        if (error instanceof Timeout) timedOut++;
        if (error.fault.kind === 'transient') leg.wasUp = true;
        if (error.fault.kind === 'transient' && error.fault.deadEngineLog)
          this.#options.onDeadEngine?.(error, error.fault.deadEngineLog);
        // A server that was up may be restarting, and a network comes back. One that was never started will not.
        const mayReturn = Boolean(leg.wasUp || (leg.offDevice && leg === this.#legs.at(-1)));
        const next = nextAttempt(error, { failed, timedOut, maxRetries: settings.max_retries, mayReturn });
        // Of a server that died in the middle of a reply, later attempts know only that nothing listens.
        const isDown = error.fault.kind === 'unreachable';
        if (!isDown) lastFault = `${error.message} `;
        if ('why' in next) throw new GaveUp((isDown ? lastFault : '') + error.message + next.why);
        const reason = `${error.message} Retry ${failed} of ${settings.max_retries} follows a wait`;
        emit({ type: 'model.waiting', seconds: Math.ceil(next.waitMs / 100) / 10, reason, retry: failed });
        await sleep(next.waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }

  async #open(leg: Leg, signal: AbortSignal): Promise<Model> {
    const record = (contact: Contact, detail: string): void => {
      leg.offDevice = contact.destination !== null;
      this.#log(contact, 'describe', detail);
    };
    const recordProgram = (argv: readonly string[]): void => this.#options.trail.recordProgram(argv);
    const warn = (text: string): void => this.#warnOnce(text);
    leg.model = await watched(this.#watch(leg.provider.name, signal), (signal) =>
      leg.provider.open({ signal, record, recordProgram, warn }),
    );
    return leg.model;
  }

  /** One attempt. Each request that it takes has a row in the log before it and one after. */
  async #attempt(
    model: Model,
    request: ModelRequest,
    signal: AbortSignal,
    onText: ((text: string) => void) | undefined,
    quiet: boolean,
  ): Promise<Reply> {
    const { redactor, emit } = this.#options;
    const streams = { text: redactor.stream(), reasoning: redactor.stream() };
    let shown = false;
    const show = (type: 'text' | 'reasoning', text: string): void => {
      if (!text || quiet) return;
      shown = true;
      emit({ type: `${type}.delta`, text });
    };
    const running = new AbortController();
    const cancel = (): void => running.abort(signal.reason);
    const receive = (delta: Delta): void => {
      if (!('text' in delta)) return;
      try {
        show(delta.type, streams[delta.type].push(delta.text));
        onText?.(delta.text);
      } catch (error) {
        // Thrown through the wire, it could be taken for a fault of the stream.
        running.abort(error);
      }
    };
    const logStart = (): void => this.#log(model, 'started', `${request.messages.length} messages`);

    signal.throwIfAborted();
    logStart();
    signal.addEventListener('abort', cancel);
    let reply: Reply;
    try {
      emit({ type: 'model.started', ...model.label });
      reply = await watched(this.#watch(model.label.provider, running.signal), (own, heard) => {
        const onDelta = (delta: Delta): void => {
          if (own.aborted) return;
          heard(delta);
          receive(delta);
        };
        return model.wire.stream(request, onDelta, own, (why) => {
          own.throwIfAborted();
          this.#log(model, 'failed', why);
          logStart();
        });
      });
    } catch (error) {
      this.#log(model, running.signal.aborted ? 'interrupted' : 'failed', messageOf(error));
      if (shown && !signal.aborted) emit({ type: 'model.withdrawn' });
      if (error instanceof ModelError && error.fault.kind === 'overflow' && error.fault.window)
        model.facts.window = Math.min(model.facts.window, error.fault.window);
      throw error;
    } finally {
      signal.removeEventListener('abort', cancel);
    }
    for (const type of ['reasoning', 'text'] as const) show(type, streams[type].end());
    this.#log(model, 'ok', `${reply.usage?.input ?? 0} tokens in, ${reply.usage?.output ?? 0} out`);
    const leg = this.#legs[this.#position];
    if (leg) leg.wasUp = true;
    return reply;
  }

  #fitted(request: ModelRequest, { facts, label }: Model): ModelRequest {
    if (facts.images !== false || !request.messages.some(hasImages)) return request;
    this.#warnOnce(`${label.model} takes no images, so those in this conversation are left out.`);
    return { ...request, messages: withoutImages(request.messages) };
  }

  #watch(provider: string, signal: AbortSignal): Watch {
    const { settings, emit } = this.#options;
    const onWaiting = (seconds: number): void =>
      emit({ type: 'model.waiting', seconds, reason: `Waiting for ${provider}` });
    return { provider, timeouts: settings, signal, onWaiting };
  }

  #count({ entry: { price } }: Model, usage: Usage | undefined): void {
    if (!usage) return;
    const { input, output, cached = 0 } = usage;
    this.totals.input += input;
    this.totals.output += output;
    this.totals.cached += cached;
    if (!price) return;
    const { input: fresh = 0, cached_input: reused = fresh, output: written = 0 } = price;
    const cost = (input - cached) * fresh + cached * reused + output * written;
    this.totals.cost = (this.totals.cost ?? 0) + cost / TOKENS_PER_PRICE;
  }

  #warnOnce(text: string): void {
    if (this.#warned.has(text)) return;
    this.#warned.add(text);
    this.#options.emit({ type: 'notice', level: 'warning', text });
  }

  #log({ label, destination }: Contact, result: string, detail: string): void {
    this.#options.trail.record({
      kind: 'model',
      name: label.provider,
      detail,
      risk_level: destination === null ? 0 : 2,
      approval: 'configured',
      result,
      model: label.model,
      inference_location: label.location,
      destination,
    });
  }
}
