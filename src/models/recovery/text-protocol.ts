import type { Message, ToolSpec } from '../../protocol/messages.ts';
import { CALL_CLOSE, CALL_OPEN } from '../embedded/host/call-syntax.ts';
import type { ModelRequest } from '../wire.ts';
import { soundArguments } from '../wires/request-body.ts';

/** A model left to itself goes on to make up the result. No call can hold this, since JSON has no bare line breaks. */
const RESULT_BEGINS = '\n<tool_response>';

function block(name: string, json: string): string {
  return `${CALL_OPEN}\n{"name": ${JSON.stringify(name)}, "arguments": ${json}}\n${CALL_CLOSE}`;
}

function lesson(tools: readonly ToolSpec[]): string {
  return [
    'You have these tools:',
    ...tools.map((tool) => JSON.stringify(tool)),
    'To use one, write the following and then stop. Its result comes in the next message.',
    block('TOOL_NAME', '{"ARGUMENT": "VALUE"}'),
  ].join('\n');
}

function inWords(message: Message): Message {
  if (message.role === 'user') return message;
  if (message.role === 'tool') return { role: 'user', text: `<tool_response>\n${message.text}\n</tool_response>` };
  const calls = message.calls.map((call) => block(call.name, soundArguments(call)));
  return { role: 'assistant', text: [message.text, ...calls].filter(Boolean).join('\n'), calls: [] };
}

function joined(first: Message | undefined, second: Message): Message {
  if (first?.role !== 'user' || second.role !== 'user') return second;
  return {
    role: 'user',
    text: `${first.text}\n${second.text}`,
    images: [...(first.images ?? []), ...(second.images ?? [])],
  };
}

/**
 * Gives a function that rewrites a request for a model without tool support: tools, calls and results become text.
 * A message is rewritten once, so that its encoding can be kept as well.
 */
export function textProtocol(): (request: ModelRequest) => ModelRequest {
  const rewritten = new WeakMap<Message, { after: Message | undefined; turn: Message }>();
  return ({ system, tools, ...request }) => {
    const messages: Message[] = [];
    for (const message of request.messages) {
      // Many such models have a template that insists on turns that alternate.
      const after = message.role !== 'assistant' && messages.at(-1)?.role === 'user' ? messages.pop() : undefined;
      let known = rewritten.get(message);
      if (!known || known.after !== after) {
        known = { after, turn: joined(after, inWords(message)) };
        rewritten.set(message, known);
      }
      messages.push(known.turn);
    }
    if (tools.length === 0) return { ...request, system, messages, tools };
    const stop = [...(request.stop ?? []), RESULT_BEGINS];
    return { ...request, system: `${system}\n\n${lesson(tools)}`, messages, tools: [], stop };
  };
}
