import { UsageError } from '../../base/errors.ts';
import { exchangeWhileTrusted, stillTrusted } from '../../links/nodes/exchange.ts';
import { NodeError } from '../../links/nodes/read-answer.ts';
import type { TrustedNode } from '../../links/nodes/trust-store.ts';
import { furthest, locationOf } from '../../models/location.ts';
import type { Contact, Model, Opening } from '../../models/model.ts';
import type { Candidate } from '../../models/open-model.ts';
import { ModelError, type Wire } from '../../models/wire.ts';
import type { Message, ProviderState } from '../../protocol/messages.ts';

function asModelError(error: unknown): never {
  throw error instanceof NodeError ? new ModelError(error.message, error.fault) : error;
}

/** A node's own model, as a provider. */
export async function openNodeModel(
  home: string,
  known: TrustedNode,
  { name, entry, admit }: Candidate,
  { signal, record }: Opening,
): Promise<Model> {
  const node = stillTrusted(home, known, 'describe');
  const location = furthest('lan', locationOf(new URL(`https://${node.address}`)));
  admit(location, location);
  const contact = (model: string): Contact => ({
    label: { provider: name, model, location },
    destination: `${name} (${node.address})`,
  });
  record(contact(entry.model ?? ''), 'what the model can do');
  const { model, ...facts } = await exchangeWhileTrusted(home, node, 'describe', { signal }).catch(asModelError);
  if (entry.model !== undefined && entry.model !== model) {
    throw new UsageError(
      `The node ${name} shares ${model}, and not ${entry.model}. Leave out --model, or give it to \`bugbuster serve\` there.`,
    );
  }

  // A node gets back its own state and no other provider's, and cannot pass its own off as theirs.
  const origin = `node ${node.fingerprint}`;
  const forNode = (message: Message): Message =>
    message.role === 'assistant'
      ? { ...message, state: message.state?.origin === origin ? (message.state.items[0] as ProviderState) : undefined }
      : message;
  const wire: Wire = {
    describe: async () => facts,
    async stream(request, onDelta, signal) {
      const exchange = { body: { ...request, messages: request.messages.map(forNode) }, onDelta, signal };
      const { state, ...reply } = await exchangeWhileTrusted(home, node, 'chat', exchange).catch(asModelError);
      return { ...reply, state: state && { origin, items: [state] } };
    },
    close() {},
  };
  return { ...contact(model), entry: { ...entry, model }, wire, facts };
}
