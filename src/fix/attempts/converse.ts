import { type LoopOptions, runLoop } from '../../agent/loop.ts';
import { repetitionGuard } from '../../agent/loop-detector.ts';
import type { Finished } from '../../gate/gate.ts';
import { type Ending, Stop } from '../../protocol/events.ts';
import type { FixContext } from '../context.ts';

const MAX_STEPS = 40;
/** How often a model may say that it is done, and be told that it is not. */
const MAX_CLAIMS = 2;
const ENOUGH: Ending = { outcome: 'done', reason: '' };

/** A model that goes round in circles costs an attempt, not the whole fix. The limit on tokens is for all attempts. */
async function unlessLooping<T>({ agent }: FixContext, work: () => Promise<T>): Promise<T | undefined> {
  const { input, output } = agent.models.totals;
  if (input + output >= agent.settings.max_tokens)
    throw new Stop('limit', `Stopped after ${input + output} tokens (agent.max_tokens).`);
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Stop) || error.outcome !== 'loop') throw error;
    agent.conversation.closeOpenCalls();
    agent.conversation.emit({ type: 'notice', level: 'info', text: 'The model is repeating itself.' });
    return undefined;
  }
}

/**
 * The usual loop, from a new prompt. `review` is called after each step that changed a file, and when the model says
 * that it is done. It gives `true` to end the loop.
 */
export async function converse(
  context: FixContext,
  text: string,
  tools: LoopOptions['tools'],
  review: (claimed: boolean) => Promise<boolean>,
): Promise<void> {
  const { agent, signal } = context;
  agent.conversation.emit({ type: 'context.reset', text, kept: 0 });
  const afterStep = async (results: readonly Finished[]): Promise<Ending | undefined> =>
    results.some(({ changed }) => changed?.length) && (await review(false)) ? ENOUGH : undefined;
  const options = { tools, afterStep, maxSteps: Math.min(MAX_STEPS, agent.settings.max_steps) };
  for (let claims = 0; claims < MAX_CLAIMS; claims++) {
    const ending = await unlessLooping(context, () => runLoop(agent, options, signal));
    if (ending === ENOUGH || ending?.outcome !== 'done' || (await review(true))) return;
  }
}

/** One question with no tools and no history. Gives the reply, or `undefined` where it was cut off. */
export function askPlainly(
  context: FixContext,
  system: string,
  text: string,
  sampling: LoopOptions['sampling'],
): Promise<string | undefined> {
  const { agent, signal } = context;
  const { emit, transcript } = agent.conversation;
  return unlessLooping(context, async () => {
    emit({ type: 'context.reset', text, kept: 0 });
    const request = { system, messages: transcript.messages, tools: [], ...sampling };
    const { finish, ...reply } = await agent.models.ask(request, signal, repetitionGuard());
    emit({ type: 'model.replied', ...reply, calls: [] });
    return finish === 'length' ? undefined : reply.text;
  });
}
