import { repetitionGuard } from '../../agent/loop-detector.ts';
import { Failure } from '../../base/errors.ts';
import type { Ask } from '../../links/runtimes/relay.ts';
import { ModelError } from '../../models/wire.ts';
import { Stop } from '../../protocol/events.ts';
import type { Message, ProviderState } from '../../protocol/messages.ts';
import { REDACTION_MARK } from '../../secrets/redactor.ts';
import type { Parts } from '../assemble.ts';
import type { Exclusive } from './requests.ts';

const MAX_MARKED_REPLIES = 3;
const MAX_OVERFLOWS = 4;
const MARK_ADVICE = `Not run. ${REDACTION_MARK} stands for a secret that you cannot see. Leave it, and its line, out of calls.`;

/** Puts an agent's requests to our model, as our own are put: redacted, logged and held to the limits. */
export function relayedModel(parts: Parts, exclusive: Exclusive, running: AbortController): Ask {
  const { models, redactor, sandbox, workspace, config } = parts;
  const { max_steps: maxSteps, max_tokens: maxTokens } = config.agent;
  /** What a provider needs back with a reply, by the reply's first call. The agent's format has no place for it. */
  const states = new Map<string | undefined, ProviderState>();
  let steps = 0;
  let overflows = 0;

  const ask: Ask = async (given, signal) => {
    // The agent may have acted without asking, so each step takes in what it did: new secrets, and protected paths.
    await exclusive(() =>
      sandbox.whilePaused(async () => {
        await workspace.recorder.settle();
        workspace.learnSecrets();
      }),
    );
    const request = redactor.redactAll(given);
    const messages = request.messages.map(
      (message): Message =>
        message.role === 'assistant' ? { ...message, state: states.get(message.calls[0]?.id) } : message,
    );
    for (let marked = 0; marked < MAX_MARKED_REPLIES; marked++) {
      if (++steps > maxSteps) throw new Stop('limit', `Stopped after ${maxSteps} steps (agent.max_steps).`);
      const { spent } = models;
      if (spent >= maxTokens) throw new Stop('limit', `Stopped after ${spent} tokens (agent.max_tokens).`);
      const reply = await models.ask({ ...request, messages }, signal, repetitionGuard(), true);
      const { text, calls, state } = reply;
      overflows = 0;
      if (state && calls[0]) states.set(calls[0].id, state);
      if (!calls.some((call) => call.arguments.includes(REDACTION_MARK))) return reply;
      // The agent's tools would write the mark over the secret.
      const refusals = calls.map(({ id, name }): Message => ({ role: 'tool', callId: id, name, text: MARK_ADVICE }));
      messages.push({ role: 'assistant', text, calls, state }, ...refusals);
    }
    throw new Failure('The model keeps trying to write a redaction mark where a secret was. Change that file by hand.');
  };

  return (request, hungUp) =>
    ask(request, AbortSignal.any([hungUp, running.signal])).catch((error: unknown) => {
      const isOverflow = error instanceof ModelError && error.fault.kind === 'overflow';
      // These are the words by which agents know to shorten their prompt.
      if (isOverflow && ++overflows < MAX_OVERFLOWS)
        throw new Failure("This exceeds the model's maximum context length.");
      // The retries are spent, and a provider's own words are not the agent's to read.
      if (!hungUp.aborted) running.abort(error);
      throw new Failure('The model is not available.');
    });
}
