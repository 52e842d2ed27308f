import { messageOf } from '../base/errors.ts';
import type { Model, Route } from '../models/model.ts';
import type { Delta, ModelRequest, Reply } from '../models/wire.ts';
import type { Emit, ModelLabel, Totals } from '../protocol/events.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { AuditTrail } from './audit-trail.ts';

export interface ModelGateOptions {
  route: Route;
  trail: AuditTrail;
  redactor: Redactor;
  emit: Emit;
}

/** The one way to a model. Every request is logged before it is sent. */
export class ModelGate {
  readonly totals: Totals = { input: 0, output: 0, cached: 0 };
  readonly #options: ModelGateOptions;
  #model?: Model;

  constructor(options: ModelGateOptions) {
    this.#options = options;
  }

  /** The model in use, once `open` has been called. */
  get current(): Model | undefined {
    return this.#model;
  }

  /** Finds out what the model can do. No prompt is sent. */
  async open(signal: AbortSignal): Promise<Model> {
    const [first] = this.#options.route;
    if (!first) throw new Error('a route has at least one provider');
    this.#model ??= await first.open(signal);
    return this.#model;
  }

  /** `request` must be redacted already, as everything that comes from a conversation is. */
  async ask(request: ModelRequest, signal: AbortSignal): Promise<Reply & ModelLabel> {
    const { trail, redactor, emit } = this.#options;
    const { label, destination, wire } = await this.open(signal);
    const log = (result: string, detail: string): void =>
      trail.record({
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
    const streams = { text: redactor.stream(), reasoning: redactor.stream() };
    const show = (type: 'text' | 'reasoning', text: string): void =>
      void (text && emit({ type: `${type}.delta`, text }));
    const onDelta = (delta: Delta): void => {
      if ('text' in delta) show(delta.type, streams[delta.type].push(delta.text));
    };

    log('started', `${request.messages.length} messages`);
    emit({ type: 'model.started', ...label });
    const reply = await wire.stream(request, onDelta, signal).catch((error: unknown) => {
      log(signal.aborted ? 'interrupted' : 'failed', messageOf(error));
      throw error;
    });
    for (const type of ['reasoning', 'text'] as const) show(type, streams[type].end());
    const { input = 0, output = 0, cached = 0 } = reply.usage ?? {};
    log('ok', `${input} tokens in, ${output} out`);
    this.totals.input += input;
    this.totals.output += output;
    this.totals.cached += cached;
    return { ...reply, ...label };
  }

  close(): void {
    this.#model?.wire.close();
  }
}
