import type { Action, ActionContext } from '../actions/action.ts';
import { installEngine } from '../actions/install-engine.ts';
import { installSandbox } from '../actions/install-sandbox.ts';
import { pullModel } from '../actions/pull-model.ts';
import { removeModel } from '../actions/remove-model.ts';
import { AuditLog } from '../audit/audit-log.ts';
import { UsageError } from '../base/errors.ts';
import { defaultConfig } from '../config/schema.ts';
import { type ActionClient, ActionGate } from '../gate/action-gate.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import { environmentOf, type Options, placesOf } from './environment.ts';

interface CatalogAction {
  description: string;
  /** The name of its one argument, where it takes one. */
  argument?: string;
  create(context: ActionContext, argument: string): Action;
}

/** Every change that bugbuster can make to the machine. */
export const ACTIONS: Readonly<Record<string, CatalogAction>> = {
  'install-sandbox': { description: 'install bubblewrap, and let it start', create: installSandbox },
  'install-engine': { description: 'install the engine that runs embedded models', create: installEngine },
  'pull-model': { description: 'download a model', argument: 'MODEL', create: pullModel },
  'remove-model': { description: 'delete a downloaded model', argument: 'MODEL', create: removeModel },
};

/** Changes this machine through the action gate. No project's configuration has a say in it. */
export class Machine {
  readonly #context: ActionContext;
  readonly #log: AuditLog;
  readonly #gate: ActionGate;

  constructor(options: Options, attended: boolean) {
    const defaults = { config: defaultConfig(), origins: new Map<string, string>() };
    const { home, env, project, redactor } = environmentOf(placesOf(options), defaults);
    this.#context = { home, env, attended, untrusted: [project.root] };
    this.#log = new AuditLog(home);
    this.#gate = new ActionGate(new AuditTrail(this.#log, redactor, project.root, null), env);
  }

  get home(): string {
    return this.#context.home;
  }

  /** Gives `false` where there was nothing to do. */
  run(name: string, argument: string | undefined, client: ActionClient): Promise<boolean> {
    const entry = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!entry)
      throw new UsageError(`There is no action "${name}". Choose one of: ${Object.keys(ACTIONS).join(', ')}.`);
    if ((entry.argument === undefined) !== (argument === undefined))
      throw new UsageError(`${name} takes ${entry.argument ? `one argument, ${entry.argument}` : 'no argument'}.`);
    return this.#gate.run(entry.create(this.#context, argument ?? ''), client);
  }

  close(): void {
    this.#log.close();
  }
}
