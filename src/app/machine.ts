import type { ActionContext } from '../actions/action.ts';
import { actionNamed } from '../actions/catalog.ts';
import { AuditLog } from '../audit/audit-log.ts';
import { type ActionClient, ActionGate } from '../gate/action-gate.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import { bareEnvironment, type Options } from './environment.ts';

/** Changes this machine through the action gate. No project's configuration has a say in it. */
export class Machine {
  readonly #context: ActionContext;
  readonly #log: AuditLog;
  readonly #gate: ActionGate;

  constructor(options: Options, attended: boolean) {
    const { home, env, project, redactor } = bareEnvironment(options);
    this.#context = { home, env, attended, untrusted: [project.root] };
    this.#log = new AuditLog(home);
    this.#gate = new ActionGate(new AuditTrail(this.#log, redactor, project.root, null), env);
  }

  get home(): string {
    return this.#context.home;
  }

  /** Gives `false` where there was nothing to do. */
  run(name: string, argument: string | undefined, client: ActionClient): Promise<boolean> {
    return this.#gate.run(actionNamed(name, argument, this.#context), client);
  }

  close(): void {
    this.#log.close();
  }
}
