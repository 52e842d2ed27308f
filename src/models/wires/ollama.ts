import { totalmem } from 'node:os';
import type { Message as ChatMessage, ChatRequest, ChatResponse } from 'ollama';
import type { Message } from '../../protocol/messages.ts';
import { isLoopback } from '../http.ts';
import { ModelError } from '../wire.ts';
import type { FormatFactory } from './format.ts';
import { argumentsText, listOf, parseObject, textOf } from './json.ts';
import { ollamaFacts, type Shown, trainedWindow, windowFor } from './ollama-facts.ts';
import { encodeOnce, listItems, requestBody, unlessEmpty } from './request-body.ts';
import { Server } from './server.ts';

/** Another machine does not tell its memory. */
const ASSUMED_MEMORY = 16 * 1024 ** 3;

function encode(message: Message): ChatMessage {
  const { role, text: content } = message;
  if (role === 'tool') return { role, content, tool_name: message.name };
  if (role === 'user') return { role, content, images: unlessEmpty(message.images)?.map(({ base64 }) => base64) };
  const calls = message.calls.map((call) => ({
    function: { name: call.name, arguments: parseObject(call.arguments) ?? {} },
  }));
  return { role, content, tool_calls: unlessEmpty(calls) };
}

/** Ollama's own API. Its Chat Completions endpoint cannot set the window, and cuts a long prompt without a word. */
export const ollama: FormatFactory = (url, entry) => {
  const { model } = entry;
  const root = new URL(url);
  root.pathname = root.pathname.replace(/\/(?:v1|api)\/?$/, '');
  const advice = {
    unreachable: "Start it with `ollama serve`, or correct the provider's base_url.",
    notFound: `Fetch the model with: ollama pull ${model}`,
  };
  const server = new Server(root, entry, { advice });
  const encoded = encodeOnce((message) => [encode(message)]);

  return {
    server,

    // No prompt is sent unless this succeeds: only its answer tells a local model from a relayed one.
    async describe(signal) {
      const shown = await server.json<Shown>('api/show', signal, { model });
      if (shown.capabilities?.includes('embedding') && !shown.capabilities.includes('completion'))
        throw new ModelError(
          `${model} makes embeddings and cannot chat. Choose another from \`ollama list\` with --model.`,
        );
      const facts = ollamaFacts(model, shown);
      const fitting = facts.location
        ? trainedWindow(shown)
        : windowFor(shown, isLoopback(url) ? totalmem() : ASSUMED_MEMORY);
      return { ...facts, window: entry.context_window ?? fitting };
    },

    async exchange({ request, facts, refused, reply, events }) {
      const { system, messages, prefill, temperature, seed } = request;
      const fields: ChatRequest & { truncate: false; shift: false } = {
        model,
        tools: unlessEmpty(request.tools)?.map((tool) => ({ type: 'function', function: tool })),
        truncate: false,
        shift: false,
        // A request's stop strings replace the Modelfile's, which end the turn; so ours are applied to the reply.
        options: { num_ctx: facts.window, num_predict: request.maxTokens, temperature, seed },
      };
      const head = listItems(system ? [{ role: 'system', content: system }] : []);
      const tail = listItems(prefill ? [{ role: 'assistant', content: prefill }] : []);
      const body = requestBody(fields, refused, 'messages', [head].concat(messages.map(encoded), tail));
      for await (const event of events<Partial<ChatResponse>>('api/chat', body)) {
        reply.reasoning(event.message?.thinking);
        reply.text(event.message?.content);
        for (const { function: call } of listOf(event.message?.tool_calls)) {
          const text = argumentsText(call?.arguments);
          reply.calling(text);
          reply.calls.push({ id: '', name: textOf(call?.name), arguments: text });
        }
        if (!event.done && !reply.stopped) continue;
        reply.finish = event.done_reason === 'length' && !reply.stopped ? 'length' : 'stop';
        reply.usage(event.prompt_eval_count, event.eval_count);
        break;
      }
    },
  };
};
