import type { Answer, PermissionRequest, Scope } from '../../protocol/events.ts';

/** What is typed for each kind of yes. */
export const YES: Record<Scope, { key: string; words: string }> = {
  once: { key: 'y', words: 'once' },
  conversation: { key: 'c', words: 'for this conversation' },
  project: { key: 'p', words: 'for this project' },
};

/** Only a yes that was offered allows the call. Other words are the reason for a no. */
export function answerFrom(typed: string, { scopes, confirmation }: PermissionRequest): Answer {
  const key = typed.toLowerCase().replace(/^yes$/, 'y').replace(/^no$/, 'n');
  if (typed === confirmation) return { allow: true, scope: 'once', typed };
  const scope = scopes.find((offered) => YES[offered].key === key);
  if (scope && confirmation === undefined) return { allow: true, scope };
  return /^[nycp]?$/.test(key) ? { allow: false } : { allow: false, reason: typed };
}
