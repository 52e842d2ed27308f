import { grantKey, grantStore } from '../gate/approvals.ts';
import type { Parts } from './assemble.ts';

export interface RememberedAnswer {
  scope: 'conversation' | 'project';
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

/** The approvals that were given for this conversation or this project. */
export class RememberedAnswers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  list(): RememberedAnswer[] {
    return (['conversation', 'project'] as const).flatMap((scope) =>
      (grantStore(this.#parts.home).get(this.#filedUnder(scope)) ?? []).map((key) => ({
        scope,
        key,
        allows: inWords(key),
      })),
    );
  }

  /** The next call that needs it asks again. */
  revoke({ scope, key }: Pick<RememberedAnswer, 'scope' | 'key'>): void {
    const { home, trail } = this.#parts;
    const kept = (grantStore(home).get(this.#filedUnder(scope)) ?? []).filter((other) => other !== key);
    grantStore(home).set(this.#filedUnder(scope), kept.length > 0 ? kept : undefined);
    trail.record({
      kind: 'permission',
      name: 'revoke',
      detail: key,
      risk_level: 0,
      approval: scope,
      result: 'revoked',
    });
  }

  #filedUnder(scope: RememberedAnswer['scope']): string {
    const { project, conversation } = this.#parts;
    return grantKey(project.root, scope === 'project' ? undefined : conversation.id);
  }
}
