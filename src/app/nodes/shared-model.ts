import { messageOf } from '../../base/errors.ts';
import type { AuditTrail } from '../../gate/audit-trail.ts';
import { ModelGate } from '../../gate/model-gate.ts';
import type { Answer } from '../../links/nodes/messages.ts';
import type { Provider } from '../../models/model.ts';
import { type Delta, ModelError, type ModelFault, type ModelRequest, type Reply } from '../../models/wire.ts';
import type { Environment } from '../environment.ts';
import { routeOf } from '../model-choice.ts';

/** This machine's own model, lent to other machines through the model gate. The caller sends one request at a time. */
export class SharedModel {
  readonly #environment: Environment;
  readonly #model: string | undefined;
  readonly #trail: AuditTrail;
  #gate?: ModelGate;
  #current?: { onDelta(delta: Delta): void; fault?: ModelFault };

  /** The settings must hold inference to this device. `model` is `--model`. */
  constructor(environment: Environment, model: string | undefined, trail: AuditTrail) {
    this.#environment = environment;
    this.#model = model;
    this.#trail = trail;
  }

  get isOpen(): boolean {
    return this.#gate?.current !== undefined;
  }

  async describe(signal: AbortSignal): Promise<Answer<'describe'>> {
    const { label, facts } = await this.#open().open(signal);
    // A server may name its model by a path, which is no business of another machine's.
    const model = label.model.replace(/^\/.*\//, '').replace(/[^ -~]/g, '?');
    const { window, tools, images, continues } = facts;
    return { model: model.slice(0, 200) || 'unnamed', window, tools, images, continues };
  }

  async chat(request: ModelRequest, onDelta: (delta: Delta) => void, signal: AbortSignal): Promise<Reply> {
    const current: { onDelta: typeof onDelta; fault?: ModelFault } = { onDelta };
    this.#current = current;
    try {
      const { text, calls, finish, usage, state } = await this.#open().ask(request, signal);
      return { text, calls, finish, usage, state };
    } catch (error) {
      // The gate, which is told not to retry, calls every failure final. The asker needs the cause to decide that.
      throw current.fault ? new ModelError(messageOf(error), current.fault) : error;
    }
  }

  close(): void {
    this.#gate?.close();
  }

  #open(): ModelGate {
    const { config, redactor } = this.#environment;
    this.#gate ??= new ModelGate({
      route: [this.#tapped(routeOf(this.#environment, { model: this.#model })[0])],
      settings: { ...config.agent, max_retries: 0 },
      trail: this.#trail,
      redactor,
      emit() {},
    });
    return this.#gate;
  }

  /** The gate's events leave out the deltas of tool calls, by which the asker tells a long call from a dead model. */
  #tapped({ open, ...provider }: Provider): Provider {
    return {
      ...provider,
      open: async (opening) => {
        const { wire, ...model } = await open(opening);
        const stream: typeof wire.stream = (request, onDelta, signal, onResend) => {
          const current = this.#current;
          const toBoth = (delta: Delta): void => {
            onDelta(delta);
            current?.onDelta(delta);
          };
          return wire.stream(request, toBoth, signal, onResend).catch((error: unknown) => {
            if (current && error instanceof ModelError) current.fault = error.fault;
            throw error;
          });
        };
        return { ...model, wire: { describe: (signal) => wire.describe(signal), stream, close: () => wire.close() } };
      },
    };
  }
}
