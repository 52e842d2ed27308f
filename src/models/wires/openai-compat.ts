import type { ChatCompletionMessageParam } from 'openai/resources/chat/completions';
import type { ProviderEntry } from '../../config/schema.ts';
import type { Message } from '../../protocol/messages.ts';
import { CallDeltas } from './call-deltas.ts';
import { isCloudName } from './cloud-name.ts';
import type { Exchange, Format, FormatFactory } from './format.ts';
import { argumentsText, listOf, textOf } from './json.ts';
import type { ReplyBuilder } from './reply-builder.ts';
import { dataUrl, encodeOnce, listItems, requestBody, soundArguments, unlessEmpty } from './request-body.ts';
import { DONE, Server } from './server.ts';

interface Said {
  content?: string | { text?: string }[] | null;
  refusal?: string | null;
  reasoning_content?: string;
  reasoning?: string;
  tool_calls?: {
    index?: number | null;
    id?: string | null;
    function?: { name?: string | null; arguments?: unknown };
    /** Gemini's thought signature. */
    extra_content?: unknown;
  }[];
}

interface Chunk {
  choices?: { delta?: Said; message?: Said; finish_reason?: string | null }[];
  usage?: { prompt_tokens?: number; completion_tokens?: number; prompt_tokens_details?: { cached_tokens?: number } };
  timings?: { cache_n?: number };
  system_fingerprint?: string;
}

const MAX_STOPS = 4;
const LLAMA_SERVER_BUILD = /^b\d+-/;

function encode(message: Message, origin: string): ChatCompletionMessageParam {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text };
  if (message.role === 'user') {
    const images = (message.images ?? []).map((image) => ({
      type: 'image_url' as const,
      image_url: { url: dataUrl(image) },
    }));
    return {
      role: 'user',
      content: images.length > 0 ? [{ type: 'text', text: message.text }, ...images] : message.text,
    };
  }
  const extras = message.state?.origin === origin ? message.state.items : [];
  const calls = message.calls.map((call, index) => ({
    id: call.id,
    type: 'function' as const,
    function: { name: call.name, arguments: soundArguments(call) },
    extra_content: extras[index] ?? undefined,
  }));
  return { role: 'assistant', content: message.text, tool_calls: unlessEmpty(calls) };
}

function read(said: Said, isWhole: boolean, reply: ReplyBuilder, calls: CallDeltas): void {
  reply.reasoning(said.reasoning_content || said.reasoning);
  reply.text(
    Array.isArray(said.content)
      ? listOf(said.content)
          .map(({ text }) => text ?? '')
          .join('')
      : said.content,
  );
  reply.text(said.refusal);
  for (const [position, { index, id, function: part, extra_content: extra }] of listOf(said.tool_calls).entries()) {
    const text = argumentsText(part?.arguments);
    reply.calling(text);
    calls.push({
      index: isWhole ? position : (index ?? undefined),
      id: textOf(id),
      name: textOf(part?.name),
      arguments: text,
      extra,
    });
    reply.limitCalls(calls.count);
  }
}

/** The Chat Completions format. `fields` replaces those that a kind of server spells in its own way. */
export function chatCompletions(
  server: Server,
  entry: ProviderEntry & { model: string },
  fields: (exchange: Exchange) => object = () => ({}),
): Omit<Format, 'describe'> {
  const origin = `chat ${server.url.hostname} ${entry.model}`;
  const encoded = encodeOnce((message) => [encode(message, origin)]);
  let limitField = 'max_tokens';

  function bodyOf(exchange: Exchange): Buffer {
    const { system, messages, tools, prefill, ...request } = exchange.request;
    const all = {
      model: entry.model,
      stream: true,
      stream_options: { include_usage: true },
      tools: unlessEmpty(tools)?.map((tool) => ({ type: 'function', function: tool })),
      [limitField]: request.maxTokens,
      temperature: request.temperature,
      seed: request.seed,
      stop: unlessEmpty(request.stop?.slice(0, MAX_STOPS)),
      ...(prefill && { continue_final_message: true, add_generation_prompt: false }),
      ...fields(exchange),
    };
    const head = listItems(system ? [{ role: 'system', content: system }] : []);
    const tail = listItems(prefill ? [{ role: 'assistant', content: prefill }] : []);
    return requestBody(all, exchange.refused, 'messages', [head].concat(messages.map(encoded), tail));
  }

  return {
    server,

    adapt(said) {
      if (limitField !== 'max_tokens' || !/use \W{0,2}max_completion_tokens/i.test(said)) return false;
      limitField = 'max_completion_tokens';
      return true;
    },

    async exchange(exchange) {
      const { request, facts, reply, events } = exchange;
      const calls = new CallDeltas();
      let unsure = request.tools.length > 0 && facts.takesTools === undefined;
      for await (const chunk of events<Chunk>('chat/completions', bodyOf(exchange))) {
        if (chunk === DONE) {
          reply.finish ??= 'stop';
          break;
        }
        // Where the model's template has no place for tools, llama-server leaves them out and says nothing.
        if (unsure && LLAMA_SERVER_BUILD.test(chunk.system_fingerprint ?? '')) {
          unsure = false;
          if ((await exchange.learn()).takesTools === false)
            throw server.failure({ code: 400, message: "The model's template does not support tools." });
        }
        const { usage, timings } = chunk;
        const cached = usage?.prompt_tokens_details?.cached_tokens ?? timings?.cache_n;
        reply.usage(usage?.prompt_tokens, usage?.completion_tokens, cached);
        const [{ delta, message, finish_reason: reason } = {}] = listOf(chunk.choices);
        // Foundry Local sends each piece as both a delta and a message.
        read(delta ?? message ?? {}, !delta, reply, calls);
        if (reason === 'error' || reason === 'abort') throw server.failure({ message: 'The reply was given up.' });
        if (reason === 'content_filter')
          throw server.failure({ code: 400, message: 'A content filter stopped the reply.' });
        if (reason) reply.finish = reason === 'length' ? 'length' : 'stop';
        else if (message && !delta) reply.finish = 'stop';
      }
      const joined = calls.end();
      reply.calls = joined.map(({ index, extra, ...call }) => call);
      if (joined.some(({ extra }) => extra)) reply.state = { origin, items: joined.map(({ extra }) => extra ?? null) };
    },
  };
}

export const openAiCompat: FormatFactory = (url, entry) => {
  const server = new Server(url, entry);
  const relayed = isCloudName(entry.model) ? ({ location: 'remote' } as const) : {};
  // Only Ollama itself can say whether a model that was renamed is one that it relays.
  const mustAsk = !isCloudName(entry.model) && (url.port === '11434' || entry.model.includes(':'));
  return {
    ...chatCompletions(server, entry),
    // With the window given, nothing else has to come before the first request.
    assumed: entry.context_window && !mustAsk ? relayed : undefined,
    describe: async (signal) => ({
      ...(await (await import('./compat-facts.ts')).compatFacts(server, entry.model, signal)),
      ...relayed,
    }),
  };
};
