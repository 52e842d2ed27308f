import { grantKey, grantStore } from '../gate/approvals.ts';
import type { Parts } from './assemble.ts';

export interface RememberedAnswer {
  scope: 'conversation' | 'project';
  /** The conversation that it holds for, where that is its scope. */
  session?: string;
  key: string;
  /** What the yes allows, in words. */
  allows: string;
}

const WORDS: Readonly<Record<string, string>> = {
  tool: 'use the tool',
  host: 'reach',
  write: 'change',
  system: "change the system's packages with",
  committed: 'run commands that can read the committed secrets in',
  'no-sandbox': 'run commands with no sandbox',
};

function inWords(key: string): string {
  const [kind = '', ...rest] = key.split(':');
  return Object.hasOwn(WORDS, kind) ? `${WORDS[kind]} ${rest.join(':')}`.trim() : key;
}

/** The answers for this project, and for each of its conversations. */
export function rememberedAnswers({ home, project: { root } }: Pick<Parts, 'home' | 'project'>): RememberedAnswer[] {
  return grantStore(home)
    .entries()
    .flatMap(([filed, keys]) => {
      const session = filed === root ? undefined : filed.split(' ', 1)[0];
      const scope = session === undefined ? 'project' : 'conversation';
      return filed === grantKey(root, session)
        ? keys.map((key) => ({ scope, session, key, allows: inWords(key) }))
        : [];
    });
}

/** The next call that needs it asks again. Gives `false` where there was no such answer. */
export function revokeAnswer(
  { home, project, trail }: Pick<Parts, 'home' | 'project' | 'trail'>,
  { session, key }: Pick<RememberedAnswer, 'session' | 'key'>,
): boolean {
  const filed = grantKey(project.root, session);
  if (!grantStore(home).get(filed)?.includes(key)) return false;
  grantStore(home).update(filed, (keys = []) => {
    const kept = keys.filter((other) => other !== key);
    return kept.length > 0 ? kept : undefined;
  });
  const approval = session === undefined ? 'project' : 'conversation';
  trail.record({ kind: 'permission', name: 'revoke', detail: key, risk_level: 0, approval, result: 'revoked' });
  return true;
}

/** The approvals that were given for this conversation or this project. */
export class RememberedAnswers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  list(): RememberedAnswer[] {
    const all = rememberedAnswers(this.#parts);
    return [this.#parts.conversation.id, undefined].flatMap((id) => all.filter(({ session }) => session === id));
  }

  revoke({ scope, key }: Pick<RememberedAnswer, 'scope' | 'key'>): void {
    revokeAnswer(this.#parts, { key, session: scope === 'project' ? undefined : this.#parts.conversation.id });
  }
}
