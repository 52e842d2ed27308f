import { randomUUID } from 'node:crypto';
import { type Emit, type Ending, isSaved, Stop } from '../protocol/events.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Tool } from '../tools/tool.ts';
import { type Agent, type LoopAgent, runLoop } from './loop.ts';
import { Transcript } from './transcript.ts';

const MAX_STEPS = 100;
const BRIEF = 'Another agent gives you this task. It sees only your last reply, so put all that it needs there.';

/**
 * Runs a loop on a transcript of its own. Its calls pass the parent's gate and its requests the parent's way to the
 * model, so it has the same rights, log, undo turn and count of tokens.
 */
export async function runSubAgent(
  parent: Omit<Agent, 'takeSteering'>,
  { task, tools, redactor }: { task: string; tools: readonly Tool[]; redactor: Redactor },
  signal: AbortSignal,
): Promise<Ending & { answer: string }> {
  const { conversation, models, gate, system, settings } = parent;
  const transcript = new Transcript();
  const emit: Emit = (event) => {
    // As in a conversation, a provider's signed state stays as it is.
    if (event.type === 'model.replied') transcript.apply({ ...redactor.redactAll(event), state: event.state });
    else if (isSaved(event)) transcript.apply(redactor.redactAll(event));
  };
  // The parent's transcript must never take one of these results for that of a call of its own.
  const prefix = `sub_${randomUUID().slice(0, 8)}_`;
  const agent: LoopAgent = {
    system,
    settings,
    takeSteering: () => false,
    conversation: { transcript, emit },
    models: {
      totals: models.totals,
      open: (own) => models.open(own),
      ask: (request, own, onText) => models.ask(request, own, onText, true),
    },
    gate: {
      tools,
      async call(call, own, offered) {
        const finished = { ...(await gate.call({ ...call, id: prefix + call.id }, own, offered)), id: call.id };
        transcript.apply(finished);
        return finished;
      },
    },
  };

  const seen = new Map(conversation.transcript.seen);
  emit({ type: 'message', from: 'harness', text: `${BRIEF}\n\n${task}` });
  try {
    const ending = await runLoop(agent, { maxSteps: Math.min(MAX_STEPS, settings.max_steps) }, signal);
    return { ...ending, answer: transcript.messages.findLast(({ role }) => role === 'assistant')?.text ?? '' };
  } catch (error) {
    if (error instanceof Stop && error.outcome === 'loop')
      return { outcome: 'loop', reason: error.message, answer: '' };
    throw error;
  } finally {
    // The parent has not seen what the sub-agent read or wrote, and must not overwrite it from memory.
    for (const [path, fingerprint] of seen)
      if (conversation.transcript.seen.get(path) !== fingerprint)
        conversation.emit({ type: 'file.seen', path, fingerprint });
  }
}
