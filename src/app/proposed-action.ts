import { actionNamed } from '../actions/catalog.ts';
import { Failure } from '../base/errors.ts';
import { ActionGate, Declined, type Proposal } from '../gate/action-gate.ts';
import type { Approvals } from '../gate/approvals.ts';
import type { AuditTrail } from '../gate/audit-trail.ts';
import type { Emit } from '../protocol/events.ts';
import type { ToolResult } from '../tools/tool.ts';
import type { Environment } from './environment.ts';

interface Context extends Environment {
  trail: AuditTrail;
  approvals: Approvals;
  emit: Emit;
}

/** Runs an action that a model has picked. The user is asked each time: no rule or earlier answer stands in. */
export async function runProposedAction(
  { home, env, project, trail, approvals, emit }: Context,
  name: string,
  argument: string | undefined,
  signal: AbortSignal,
): Promise<ToolResult> {
  let advice: string | undefined;
  const confirm = async ({ summary, level, preview, destination }: Proposal): Promise<boolean> => {
    const why = `changes this machine${destination ? `, and downloads from ${destination}` : ''}`;
    const needs = [{ level, key: `action:${name}`, why }];
    const question = { tool: 'action', summary, needs, preview: preview.join('\n'), once: true };
    const answer = await approvals.ask(question, signal);
    advice = answer.allow ? undefined : answer.reason;
    return answer.allow;
  };
  try {
    // The client may have no terminal, or be drawing on it, so sudo must not ask for a password there.
    const action = actionNamed(name, argument, { home, env, untrusted: [project.root], attended: false });
    const changed = await new ActionGate(trail, env).run(action, {
      confirm,
      signal,
      onProgress: (progress) => emit({ type: 'progress', ...progress }),
    });
    return { output: changed ? 'Approved, done and checked.' : 'There was nothing to do.' };
  } catch (error) {
    if (error instanceof Declined) return { output: 'The user did not approve it.', failed: true, advice };
    if (error instanceof Failure) return { output: error.message, failed: true };
    throw error;
  }
}
