import { randomUUID } from 'node:crypto';
import type { Environment, Options } from '../../app/environment.ts';
import { endingOf } from '../../app/failure.ts';
import { Machine } from '../../app/machine.ts';
import type { SetupClient } from '../../app/model-setup.ts';
import type { Proposal } from '../../gate/action-gate.ts';
import { Waiting } from '../../gate/waiting.ts';
import { Stop } from '../../protocol/events.ts';
import type { Progress } from '../../protocol/progress.ts';
import { Refused } from './requests.ts';

/** The part of the page from which an action was started, and where it is shown. */
export type Place = 'doctor' | 'actions';

export interface SetupState {
  place?: Place;
  stage: 'idle' | 'running' | 'done' | 'stopped' | 'failed';
  /** What waits for a yes or a no. */
  proposal?: Proposal & { id: string };
  progress?: Progress;
  /** What the hub refused on the way, and how it ended. */
  notes: string[];
}

/** The one change to this machine that is under way, such as a download. Every step is proposed to the client. */
export class SetupJob {
  readonly #environment: Environment;
  readonly #options: Options;
  readonly #answers = new Waiting<boolean>();
  #state: SetupState = { stage: 'idle', notes: [] };
  #running?: { controller: AbortController; ended: Promise<void> };

  constructor(environment: Environment, options: Options) {
    this.#environment = environment;
    this.#options = options;
  }

  get state(): SetupState {
    return this.#environment.redactor.redactAll(this.#state);
  }

  /** `work` gives the words for its success. */
  start(work: (machine: Machine, client: SetupClient) => Promise<string>, place?: Place): void {
    if (this.#state.stage === 'running')
      throw new Refused(409, 'Another change is under way. Wait for it, or cancel it.');
    const machine = new Machine(this.#options, false);
    const controller = new AbortController();
    const { signal } = controller;
    const state: SetupState = { stage: 'running', place, notes: [] };
    const client: SetupClient = {
      signal,
      onProgress: (progress) => Object.assign(state, { progress }),
      onRefusal: (reason) => state.notes.push(reason),
      confirm: async (proposal) => {
        const id = randomUUID();
        const announce = (): void => void Object.assign(state, { proposal: { ...proposal, id }, progress: undefined });
        const agreed = await this.#answers.for(id, announce, false, signal);
        state.proposal = undefined;
        return agreed;
      },
    };
    const end = (stage: SetupState['stage'], note: string): void => {
      this.#state = { stage, place, notes: [...state.notes, note] };
      machine.close();
    };
    this.#state = state;
    const ended = work(machine, client).then(
      (note) => end('done', note),
      (error: unknown) => {
        const { outcome, reason } = endingOf(signal.aborted ? signal.reason : error);
        end(outcome === 'error' ? 'failed' : 'stopped', reason);
      },
    );
    this.#running = { controller, ended };
  }

  answer(id: string, allow: boolean, typed = ''): void {
    if (this.#state.proposal?.id !== id) throw new Refused(409, 'That proposal no longer waits for an answer.');
    const { confirmation } = this.#state.proposal;
    if (allow && confirmation !== undefined && typed.trim() !== confirmation)
      throw new Refused(409, `Nothing was done. To go on, first type "${confirmation}".`);
    this.#answers.answer(id, allow);
  }

  async cancel(): Promise<void> {
    this.#running?.controller.abort(new Stop('interrupted', 'Cancelled. What was downloaded so far is kept.'));
    await this.#running?.ended;
  }
}
