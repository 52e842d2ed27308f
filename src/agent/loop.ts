import type { Config } from '../config/schema.ts';
import { specOf } from '../gate/arguments.ts';
import type { Finished, Gate } from '../gate/gate.ts';
import type { ModelGate } from '../gate/model-gate.ts';
import { ModelError, type ModelRequest } from '../models/wire.ts';
import type { Ending } from '../protocol/events.ts';
import type { Tool } from '../tools/tool.ts';
import { Context } from './context.ts';
import type { Conversation } from './conversation.ts';
import { LoopDetector, repetitionGuard } from './loop-detector.ts';

/** What a loop works with. */
export interface Agent {
  conversation: Conversation;
  models: ModelGate;
  gate: Gate;
  system: string;
  settings: Config['agent'];
  /** Adds what the user has typed meanwhile to the conversation, and says whether there was any. */
  takeSteering(): boolean;
}

/** As much of an agent as the loop uses. A sub-agent has no more. */
export interface LoopAgent extends Pick<Agent, 'system' | 'settings' | 'takeSteering'> {
  conversation: Pick<Conversation, 'emit' | 'transcript'>;
  models: Pick<ModelGate, 'open' | 'ask' | 'totals'>;
  gate: Pick<Gate, 'tools' | 'call'>;
}

export interface LoopOptions {
  /** The tools to offer, where not all of the gate's. */
  tools?: readonly Tool[];
  sampling?: Pick<ModelRequest, 'maxTokens' | 'temperature' | 'seed' | 'stop' | 'prefill'>;
  maxSteps?: number;
  /** Sees the results of each reply's calls, and may end the loop. */
  afterStep?(results: readonly Finished[]): Promise<Ending | undefined>;
}

const MAX_OVERFLOWS = 4;
const MAX_CUT_OFF = 2;
const CUT_OFF = 'Your reply was cut off at the length limit. Go on, in smaller steps.';

/** Asks the model and runs its calls, until it has no more to make. Throws a `Stop` on a loop or an interrupt. */
export async function runLoop(agent: LoopAgent, options: LoopOptions, signal: AbortSignal): Promise<Ending> {
  const { conversation, gate, system, settings } = agent;
  const { tools = gate.tools, maxSteps = settings.max_steps, sampling } = options;
  const head = { system, tools: tools.map(specOf), ...sampling };
  const context = new Context(conversation, head);
  const detector = new LoopDetector(settings.loop_detection);
  let spent = 0;
  let cutOff = 0;

  for (let step = 0; step < maxSteps; step++) {
    signal.throwIfAborted();
    if (spent >= settings.max_tokens)
      return { outcome: 'limit', reason: `Stopped after ${spent} tokens (agent.max_tokens).` };
    agent.takeSteering();
    const { finish, ...reply } = await askWithinWindow(agent, head, context, signal);
    context.calibrate(reply.usage?.input);
    conversation.emit({ type: 'model.replied', ...reply });
    spent += reply.usage ? reply.usage.input + reply.usage.output : context.tokens;

    if (reply.calls.length === 0) {
      if (!sampling?.maxTokens && agent.takeSteering()) continue;
      if (finish === 'stop' || sampling?.maxTokens) return { outcome: 'done', reason: 'The model finished.' };
      if (++cutOff > MAX_CUT_OFF)
        return { outcome: 'limit', reason: "The model's replies keep running into its length limit." };
      conversation.emit({ type: 'message', from: 'harness', text: CUT_OFF });
      continue;
    }
    cutOff = 0;
    const results: Finished[] = [];
    const { totals } = agent.models;
    const before = totals.input + totals.output;
    for (const call of reply.calls) {
      signal.throwIfAborted();
      results.push(await gate.call(call, signal, tools));
    }
    // A call may have run a sub-agent.
    spent += totals.input + totals.output - before;
    const ending = await options.afterStep?.(results);
    if (ending) return ending;
    detector.check(reply.text, reply.calls, results);
  }
  return { outcome: 'limit', reason: `Stopped after ${maxSteps} steps (agent.max_steps).` };
}

/** Where the server finds the prompt too large all the same, it is made smaller. The same one is never sent twice. */
async function askWithinWindow(
  { conversation, models }: LoopAgent,
  head: Omit<ModelRequest, 'messages'>,
  context: Context,
  signal: AbortSignal,
): ReturnType<ModelGate['ask']> {
  context.fit((await models.open(signal)).facts.window);
  for (let overflows = 1; ; overflows++) {
    try {
      return await models.ask({ ...head, messages: conversation.transcript.messages }, signal, repetitionGuard());
    } catch (error) {
      if (!(error instanceof ModelError) || error.fault.kind !== 'overflow' || overflows > MAX_OVERFLOWS) throw error;
      const { facts } = await models.open(signal);
      if (!context.shrink(facts, error.fault)) throw error;
    }
  }
}
