import type { Agent } from '../agent/loop.ts';
import type { Config } from '../config/schema.ts';
import type { AuditTrail } from '../gate/audit-trail.ts';
import type { SavedEvent } from '../protocol/events.ts';
import type { CommandContext } from '../tools/command.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** What one run of `fix` works with. */
export interface FixContext {
  agent: Agent;
  workspace: Workspace;
  commands: CommandContext;
  trail: AuditTrail;
  config: Config;
  home: string;
  signal: AbortSignal;
}

type Phase = Extract<SavedEvent, { type: 'fix.phase' }>['phase'];

export function announce({ agent }: FixContext, phase: Phase, detail: string): void {
  agent.conversation.emit({ type: 'fix.phase', phase, detail });
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few of some names, and how many more there are. */
export function listed(names: readonly string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
