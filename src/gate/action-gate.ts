import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Action, describeStep, type Plan, type ProgramStep } from '../actions/action.ts';
import { Failure, messageOf } from '../base/errors.ts';
import type { Level } from '../protocol/effects.ts';
import { Stop } from '../protocol/events.ts';
import type { Progress } from '../protocol/progress.ts';
import { CONFIRMATION } from './approvals.ts';
import type { AuditTrail } from './audit-trail.ts';

/** What the user is asked to agree to. */
export interface Proposal extends Omit<Plan, 'steps'> {
  action: string;
  level: Level;
  /** Every step, one a line. */
  preview: string[];
  /** At level 3, the words that must be typed. */
  confirmation?: string;
}

/** The side of an action that a client provides. */
export interface ActionClient {
  confirm(proposal: Proposal): Promise<boolean>;
  onProgress(progress: Progress): void;
  signal: AbortSignal;
}

/** The user said no, or was not there to say yes. */
export class Declined extends Stop {
  constructor({ summary }: Proposal) {
    super('blocked', `Not approved, so not done: ${summary}.`);
  }
}

const MAX_OUTPUT = 16 * 1024 * 1024;
const LAST_LINES = 8;

/** The only caller of an action. Each stage is logged before the next begins. */
export class ActionGate {
  readonly #trail: AuditTrail;
  readonly #env: NodeJS.ProcessEnv;

  constructor(trail: AuditTrail, env: NodeJS.ProcessEnv) {
    this.#trail = trail;
    this.#env = env;
  }

  /** Resolves once the action's own check has passed: with `false` where there was nothing to do. */
  async run(action: Action, client: ActionClient): Promise<boolean> {
    const { name, level } = action;
    const log = (result: string, approval: string, detail: string, destination?: string): void =>
      this.#trail.record({ kind: 'action', name, risk_level: level, result, approval, detail, destination });
    let plan: Plan | undefined;
    try {
      plan = action.plan();
    } catch (error) {
      log('failed', 'none', messageOf(error));
      throw error;
    }
    if (!plan) return false;
    const { steps, ...rest } = plan;
    const proposal: Proposal = { ...rest, action: name, level, preview: steps.map(describeStep) };
    if (level === 3) proposal.confirmation = CONFIRMATION;

    log('proposed', 'pending', [plan.summary, ...proposal.preview].join('\n'));
    const agreed = await client.confirm(proposal).catch((error: unknown) => {
      log('declined', 'none', messageOf(error));
      throw error;
    });
    if (!agreed || client.signal.aborted) {
      log('declined', 'none', plan.summary);
      client.signal.throwIfAborted();
      throw new Declined(proposal);
    }
    log('approved', 'user', plan.summary);
    log('running', 'user', plan.summary, plan.destination);
    try {
      for (const step of steps) {
        client.signal.throwIfAborted();
        if ('handler' in step) await step.handler(client.onProgress, client.signal);
        else await this.#runProgram(step, client.signal);
      }
      const problem = await action.check();
      if (problem !== undefined) throw new Failure(problem);
    } catch (error) {
      log('failed', 'user', messageOf(error), plan.destination);
      throw error;
    }
    log('verified', 'user', plan.summary, plan.destination);
    return true;
  }

  async #runProgram(step: ProgramStep, signal: AbortSignal): Promise<void> {
    const [program, ...args] = step.argv;
    try {
      // It is not given the signal: a package manager that is killed half-way leaves the system broken.
      const running = promisify(execFile)(program, args, { cwd: '/', env: this.#env, maxBuffer: MAX_OUTPUT });
      running.child.stdin?.end();
      await running;
    } catch (error) {
      signal.throwIfAborted();
      if (step.mayFail) return;
      const output = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
      const last = output.split('\n').slice(-LAST_LINES).join('\n');
      throw new Failure(`This step failed: ${describeStep(step)}\n${last}\nRun it yourself, then try again.`);
    }
  }
}
