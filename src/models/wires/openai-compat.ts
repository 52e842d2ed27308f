import { text as readText } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { messageOf } from '../../base/errors.ts';
import type { Message, ToolCall } from '../../protocol/messages.ts';
import { send } from '../http.ts';
import { ModelError, type Reply, type Wire } from '../wire.ts';

interface Chunk {
  choices?: {
    delta?: {
      content?: string;
      tool_calls?: { index: number; id?: string; function?: { name?: string; arguments?: string } }[];
    };
    finish_reason?: string;
  }[];
  usage?: { prompt_tokens: number; completion_tokens: number };
}

function encode(message: Message): object {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text };
  const calls = message.calls.map(({ id, ...call }) => ({ id, type: 'function', function: call }));
  return { role: 'assistant', content: message.text, ...(calls.length > 0 && { tool_calls: calls }) };
}

/** The Chat Completions format. */
export function openAiCompatWire({ url, model, apiKey }: { url: URL; model: string; apiKey?: string }): Wire {
  const endpoint = new URL(`${url.href.replace(/\/$/, '')}/chat/completions`);
  return {
    describe: async () => ({}),
    close: () => {},
    async stream(request, onDelta, signal) {
      const tools = request.tools.map((tool) => ({ type: 'function', function: tool }));
      const body = JSON.stringify({
        model,
        stream: true,
        stream_options: { include_usage: true },
        ...(tools.length > 0 && { tools }),
        messages: [{ role: 'system', content: request.system }, ...request.messages.map(encode)],
        max_tokens: request.maxTokens,
        temperature: request.temperature,
        stop: request.stop,
      });
      const headers = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
      const response = await send(endpoint, { headers, body, signal }).catch((error: unknown) => {
        signal.throwIfAborted();
        const advice = 'Start the server, or correct its base_url.';
        throw new ModelError(`Cannot reach ${url.origin} (${messageOf(error)}). ${advice}`, { kind: 'unreachable' });
      });
      if (response.statusCode !== 200) {
        throw new ModelError(
          `${url.origin} answered ${response.statusCode}: ${(await readText(response)).slice(0, 500)}`,
        );
      }
      const calls: ToolCall[] = [];
      const reply: Reply = { text: '', calls, finish: 'stop' };
      const parser = createParser({
        onEvent({ data }) {
          if (data === '[DONE]') return;
          const { choices: [choice] = [], usage }: Chunk = JSON.parse(data);
          if (usage) reply.usage = { input: usage.prompt_tokens, output: usage.completion_tokens };
          if (choice?.finish_reason === 'length') reply.finish = 'length';
          if (choice?.delta?.content) onDelta({ type: 'text', text: choice.delta.content });
          reply.text += choice?.delta?.content ?? '';
          for (const { index, id = '', function: part } of choice?.delta?.tool_calls ?? []) {
            calls[index] ??= { id, name: part?.name ?? '', arguments: '' };
            calls[index].arguments += part?.arguments ?? '';
          }
        },
      });
      for await (const text of response.setEncoding('utf8')) parser.feed(text);
      return reply;
    },
  };
}
