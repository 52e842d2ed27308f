import type { Config } from '../config/schema.ts';
import { specOf } from '../gate/arguments.ts';
import type { Finished, Gate } from '../gate/gate.ts';
import type { ModelGate } from '../gate/model-gate.ts';
import type { ModelRequest } from '../models/wire.ts';
import type { Ending } from '../protocol/events.ts';
import type { Tool } from '../tools/tool.ts';
import type { Conversation } from './conversation.ts';

/** What a loop works with. */
export interface Agent {
  conversation: Conversation;
  models: ModelGate;
  gate: Gate;
  system: string;
  settings: Config['agent'];
}

export interface LoopOptions {
  /** The tools to offer, where not all of the gate's. */
  tools?: readonly Tool[];
  sampling?: Pick<ModelRequest, 'maxTokens' | 'temperature' | 'seed' | 'stop' | 'prefill'>;
  maxSteps?: number;
  /** Sees the results of each reply's calls, and may end the loop. */
  afterStep?(results: readonly Finished[]): Promise<Ending | undefined>;
}

/** Asks the model and runs its calls, until it has no more to make. */
export async function runLoop(agent: Agent, options: LoopOptions, signal: AbortSignal): Promise<Ending> {
  const { conversation, models, gate, system, settings } = agent;
  const { tools = gate.tools, maxSteps = settings.max_steps } = options;
  const specs = tools.map(specOf);

  for (let step = 0; step < maxSteps; step++) {
    signal.throwIfAborted();
    const request = { system, messages: conversation.transcript.messages, tools: specs, ...options.sampling };
    const { finish, ...reply } = await models.ask(request, signal);
    conversation.emit({ type: 'model.replied', ...reply });
    if (reply.calls.length === 0) return { outcome: 'done', reason: 'The model finished.' };

    const results: Finished[] = [];
    for (const call of reply.calls) {
      signal.throwIfAborted();
      results.push(await gate.call(call, signal, tools));
    }
    const ending = await options.afterStep?.(results);
    if (ending) return ending;
  }
  return { outcome: 'limit', reason: `Stopped after ${maxSteps} steps (agent.max_steps).` };
}
