import { join } from 'node:path';
import { JsonStore } from '../base/json-store.ts';
import type { Level } from '../protocol/effects.ts';
import { type Answer, type Emit, type PermissionRequest, Stop } from '../protocol/events.ts';
import type { AuditTrail } from './audit-trail.ts';
import type { Need } from './needs.ts';
import { Waiting } from './waiting.ts';

export interface ApprovalsOptions {
  home: string;
  root: string;
  session: string;
  trail: AuditTrail;
  emit: Emit;
  /** Whether any client could answer. */
  isAttended(): boolean;
}

export interface Question {
  call?: string;
  tool: string;
  summary: string;
  needs: readonly Need[];
  preview?: string;
  /** A yes cannot be remembered. */
  once?: boolean;
}

export const CONFIRMATION = 'cannot be undone';

export function highestLevel(needs: readonly Need[]): Level {
  return Math.max(0, ...needs.map(({ level }) => level)) as Level;
}

/** Remembered answers lie in bugbuster's home, never in a project or a conversation, so that no content can add one. */
export function grantStore(home: string): JsonStore<string[]> {
  return new JsonStore(join(home, 'grants.json'));
}

/** Where the answers for a project, or for one of its conversations, are filed. */
export function grantKey(root: string, session?: string): string {
  return session === undefined ? root : `${session} in ${root}`;
}

/** Puts questions to whichever clients are attached, and remembers the answers that are meant to last. */
export class Approvals {
  readonly #options: ApprovalsOptions;
  readonly #grants: JsonStore<string[]>;
  readonly #waiting = new Waiting<Answer>();

  constructor(options: ApprovalsOptions) {
    this.#options = options;
    this.#grants = grantStore(options.home);
  }

  readonly isRemembered = (key: string): boolean =>
    (['conversation', 'project'] as const).some((scope) => this.#grants.get(this.#scopeKey(scope))?.includes(key));

  answer(id: string, answer: Answer): void {
    this.#waiting.answer(id, answer);
  }

  /** Throws a `Stop` where nobody is there: an unattended run never waits. */
  async ask({ call, tool, summary, needs, preview, once }: Question, signal: AbortSignal): Promise<Answer> {
    const { trail, emit, isAttended } = this.#options;
    const level = highestLevel(needs);
    const reasons = needs.map(({ why }) => why);
    const request: PermissionRequest = {
      type: 'permission.requested',
      id: this.#waiting.nextId(),
      call,
      tool,
      level,
      summary,
      reasons,
      preview,
      ...(level === 3
        ? { scopes: ['once'], confirmation: CONFIRMATION }
        : { scopes: once ? ['once'] : ['once', 'conversation', 'project'] }),
    };
    const log = (approval: string, result: string): void =>
      trail.record({
        kind: 'permission',
        name: tool,
        detail: [summary, ...reasons].join('\n'),
        risk_level: level,
        approval,
        result,
      });

    if (!isAttended()) {
      log('unattended', 'blocked');
      emit(request);
      const reason = `Approval is needed (level ${level}), and nobody is here to give it. The ${tool} call ${reasons.join('; and ')}`;
      throw new Stop('blocked', reason);
    }
    log('pending', 'requested');
    const answer = checked(await this.#waiting.for(request.id, () => emit(request), { allow: false }, signal), request);
    log(answer.allow ? answer.scope : 'denied', answer.allow ? 'approved' : 'refused');
    if (answer.allow && answer.scope !== 'once') {
      const keys = needs.map(({ key }) => key);
      this.#grants.update(this.#scopeKey(answer.scope), (known = []) => [...new Set([...known, ...keys])]);
    }
    emit({ type: 'permission.answered', id: request.id, answer });
    return answer;
  }

  #scopeKey(scope: 'conversation' | 'project'): string {
    const { root, session } = this.#options;
    return grantKey(root, scope === 'project' ? undefined : session);
  }
}

/** A client's yes counts only in the form that the request allows. */
function checked(answer: Answer, { confirmation, scopes }: PermissionRequest): Answer {
  if (!answer.allow) return answer;
  if (confirmation !== undefined && answer.typed?.trim() !== confirmation) return { allow: false };
  return scopes.includes(answer.scope) ? answer : { ...answer, scope: 'once' };
}
