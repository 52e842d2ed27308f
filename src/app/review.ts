import { quoteUntrusted } from '../agent/untrusted.ts';
import { UsageError } from '../base/errors.ts';
import type { History, Rollback } from '../workspace/undo/history.ts';
import type { Parts } from './assemble.ts';
import { loggedRollback } from './project-history.ts';
import type { Turns } from './turns.ts';

export interface TurnSummary {
  turn: number;
  task: string;
  time: string;
  /** The files whose changes stand. */
  changed: string[];
}

export interface UndoRequest {
  /** Without it, the last turn that changed anything. */
  turn?: number;
  /** Only this file, relative to the project. */
  path?: string;
  /** Every turn of the conversation. */
  all?: boolean;
}

const MAX_NAMED = 30;

/** Looks back over one conversation's turns, and takes them back. Rollbacks give `undefined` where nothing was to do. */
export class Review {
  readonly #parts: Parts;
  readonly #turns: Turns;

  constructor(parts: Parts, turns: Turns) {
    this.#parts = parts;
    this.#turns = turns;
  }

  /** Oldest first. */
  async turns(): Promise<TurnSummary[]> {
    const { conversation, workspace } = this.#parts;
    const history = await workspace.history();
    const recorded = history.turnsOf(conversation.id);
    return conversation.transcript.standingTurns.map(({ turn, task, time }) => {
      const changes = history.changesOf(recorded.filter(({ number }) => number === turn));
      return { turn, task, time, changed: workspace.changedFiles(changes) };
    });
  }

  /** The redacted patch of a turn, or of the last one that changed anything. */
  async diff(turn?: number): Promise<string> {
    const { conversation, workspace, redactor } = this.#parts;
    await workspace.survey();
    const history = await workspace.history();
    const recorded = history.turnsOf(conversation.id);
    const wanted = turn ?? recorded.at(-1)?.number;
    return redactor.redact(history.diff(history.changesOf(recorded.filter(({ number }) => number === wanted))));
  }

  undo({ turn, path, all }: UndoRequest = {}): Promise<Rollback | undefined> {
    return this.#rollBack('undo', (history) => {
      const recorded = history.turnsOf(this.#parts.conversation.id);
      const wanted = turn ?? recorded.at(-1)?.number;
      return history.undoTurns(all ? recorded : recorded.filter(({ number }) => number === wanted), path);
    });
  }

  redo(): Promise<Rollback | undefined> {
    return this.#rollBack('redo', (history) => history.redo(this.#parts.conversation.id));
  }

  /** Takes the files and the conversation back to just before a turn. On a conflict, neither changes. */
  rewind(turn: number): Promise<Rollback | undefined> {
    const { conversation } = this.#parts;
    return this.#rollBack('rewind', (history) => {
      if (!conversation.transcript.standingTurns.some((standing) => standing.turn === turn)) {
        throw new UsageError(`This conversation has no turn ${turn}.`);
      }
      const rollback = history.undoTurns(history.turnsOf(conversation.id).filter(({ number }) => number >= turn));
      conversation.rewind(turn);
      return rollback;
    });
  }

  #rollBack(
    name: 'undo' | 'redo' | 'rewind',
    work: (history: History) => Rollback | undefined,
  ): Promise<Rollback | undefined> {
    const { conversation, workspace, trail } = this.#parts;
    return this.#turns.alone(async () => {
      await workspace.rescan();
      const history = await workspace.history();
      const rollback = loggedRollback(name, trail, () => work(history));
      if (rollback && name !== 'rewind') {
        // Otherwise the model would go on from changes that are no longer there.
        const files = quoteUntrusted(rollback.restored.slice(0, MAX_NAMED).join('\n'));
        const text = `The user ${name === 'undo' ? 'reverted' : 'brought back'} your changes to:\n${files}`;
        conversation.emit({ type: 'message', from: 'harness', text });
      }
      if (rollback) conversation.emit({ type: 'files.restored', by: name, paths: rollback.restored });
      return rollback;
    });
  }
}
