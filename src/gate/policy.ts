import type { PermissionMode } from '../config/schema.ts';
import type { Need } from './needs.ts';

export interface Rules {
  mode: PermissionMode;
  /** The rule for this tool in `agent.permissions`, if there is one. */
  rule?: PermissionMode;
  isRemembered(key: string): boolean;
  /** Outside content has entered the conversation, and may be what is asking. */
  sawOutsideContent: boolean;
}

export type Decision =
  | { verdict: 'allow'; by: 'mode' | 'rule' | 'remembered' }
  | { verdict: 'ask'; needs: Need[] }
  | { verdict: 'refuse'; reason: string };

type Ruling = 'mode' | 'rule' | 'remembered' | 'ask' | 'refuse';

/** The whole of the permission policy. It depends on nothing but its arguments. */
export function decide(needs: readonly Need[], rules: Rules): Decision {
  if (rules.rule === 'deny') return { verdict: 'refuse', reason: 'The user has turned this tool off. Use another.' };
  const ruled = (ruling: Ruling): Need[] => needs.filter((need) => rulingOn(need, rules) === ruling);
  const [refused] = ruled('refuse');
  if (refused) {
    return {
      verdict: 'refuse',
      reason: `This call ${refused.why}, and the permission mode is deny. You may only read.`,
    };
  }
  const open = ruled('ask');
  if (open.length > 0) return { verdict: 'ask', needs: open };
  return { verdict: 'allow', by: (['remembered', 'rule'] as const).find((by) => ruled(by).length > 0) ?? 'mode' };
}

function rulingOn({ level, key, crossesEdge }: Need, { mode, rule, isRemembered, sawOutsideContent }: Rules): Ruling {
  const ownRule = crossesEdge ? undefined : rule;
  if (ownRule === 'auto-approve' && level < 3) return 'rule';
  const effective = ownRule ?? mode;
  if (effective === 'deny') return level === 0 ? 'mode' : 'refuse';
  if (effective === 'auto-approve' && level < 2) return 'mode';
  const mayRemember = level < 2 || (level === 2 && !sawOutsideContent);
  return mayRemember && isRemembered(key) ? 'remembered' : 'ask';
}
