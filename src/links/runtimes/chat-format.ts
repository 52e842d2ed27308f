import * as z from 'zod/mini';
import type { Message, ToolCall, ToolSpec, Usage } from '../../protocol/messages.ts';

/** A Chat Completions request, in the terms that every provider here takes. */
export interface RelayRequest {
  system: string;
  messages: Message[];
  tools: ToolSpec[];
}

export interface RelayReply {
  text: string;
  calls: ToolCall[];
  finish: 'stop' | 'length';
  usage?: Usage;
}

const called = z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) });
const offered = z.object({
  name: z.string(),
  description: z.optional(z.string()),
  parameters: z.optional(z.record(z.string(), z.unknown())),
});
const requestSchema = z.object({
  stream: z.nullish(z.boolean()),
  tools: z.nullish(z.array(z.object({ function: offered }))),
  messages: z.array(
    z.object({
      role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
      content: z.nullish(z.union([z.string(), z.array(z.object({ text: z.optional(z.string()) }))])),
      tool_calls: z.nullish(z.array(called)),
      tool_call_id: z.nullish(z.string()),
    }),
  ),
});

/** Only text is passed on: an image could not be redacted. */
export function decodeRequest(body: string): { request: RelayRequest; stream: boolean } {
  const given = z.parse(requestSchema, JSON.parse(body));
  const system: string[] = [];
  const messages: Message[] = [];
  const names = new Map<string, string>();
  for (const { role, content, tool_calls, tool_call_id } of given.messages) {
    const text = Array.isArray(content)
      ? content.map((part) => part.text ?? '[Only text is passed on.]').join('\n')
      : (content ?? '');
    if (role === 'user') messages.push({ role, text });
    else if (role === 'assistant') {
      const calls = (tool_calls ?? []).map((call) => ({ id: call.id, ...call.function }));
      for (const { id, name } of calls) names.set(id, name);
      messages.push({ role, text, calls });
    } else if (role === 'tool') {
      const callId = tool_call_id ?? '';
      messages.push({ role, text, callId, name: names.get(callId) ?? '' });
    } else system.push(text);
  }
  const tools = (given.tools ?? []).map(({ function: { name, description = '', parameters } }) => ({
    name,
    description,
    parameters: parameters ?? { type: 'object' },
  }));
  return { request: { system: system.join('\n\n'), messages, tools }, stream: given.stream ?? false };
}

/** The whole reply as one object or, for a stream, as its events. */
export function encodeReply({ text, calls, finish, usage }: RelayReply, model: string, stream: boolean): object[] {
  const toolCalls = calls.map(({ id, ...call }, index) => ({ index, id, type: 'function', function: call }));
  const message = { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) };
  const finish_reason = finish === 'stop' && calls.length > 0 ? 'tool_calls' : finish;
  const head = { id: `relay-${Date.now()}`, created: Math.floor(Date.now() / 1000), model };
  const counts = usage && {
    usage: { prompt_tokens: usage.input, completion_tokens: usage.output, total_tokens: usage.input + usage.output },
  };
  if (!stream)
    return [{ ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], ...counts }];
  const chunk = { ...head, object: 'chat.completion.chunk' };
  return [
    { ...chunk, choices: [{ index: 0, delta: message, finish_reason: null }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }], ...counts },
  ];
}
