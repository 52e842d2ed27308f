import type {
  EasyInputMessage,
  Response,
  ResponseCreateParamsStreaming,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import type { FormatFactory } from './format.ts';
import { argumentsText, listOf, textOf } from './json.ts';
import type { ReplyBuilder } from './reply-builder.ts';
import { dataUrl, requestBody, soundArguments, unlessEmpty } from './request-body.ts';
import { Server } from './server.ts';
import { SignedReasoning, type Slot, type Spelling } from './signed-reasoning.ts';

/**
 * The API does not tell a model's window. These are the input limits by family; an overflow corrects them. Some models
 * from GPT-5.4 on take a million tokens, but charge more for a prompt past 272,000.
 */
const WINDOWS: [RegExp, number][] = [
  [/^gpt-3\.?5/, 16_385],
  [/^gpt-4(?:-0[36]1\d)?$/, 8192],
  [/^gpt-4\.1/, 1_000_000],
  [/^gpt-(?:[5-9]|\d\d)(?!.*chat)/, 272_000],
  [/^(?!o1-mini)o\d/, 200_000],
];
const USUAL_WINDOW = 128_000;
const MIN_OUTPUT_TOKENS = 16;

/** With nothing stored, an item's id refers to nothing. Only reasoning keeps its own, beside its content. */
const SPELLING: Spelling<ResponseReasoningItem> = {
  part(part): ResponseInputItem {
    if ('reasoning' in part) return part.reasoning;
    if ('text' in part)
      return { role: 'assistant', content: part.text, phase: part.phase as EasyInputMessage['phase'] };
    return { type: 'function_call', call_id: part.call.id, name: part.call.name, arguments: soundArguments(part.call) };
  },
  other(message): ResponseInputItem[] {
    const { role, text } = message;
    if (role === 'tool') return [{ type: 'function_call_output', call_id: message.callId, output: text }];
    const images = (message.images ?? []).map(
      (image) => ({ type: 'input_image', image_url: dataUrl(image), detail: 'auto' }) as const,
    );
    return [{ role, content: images.length > 0 ? [{ type: 'input_text', text }, ...images] : text }];
  },
};

/** Reads the finished items. Their text has usually been streamed already. */
function readItems(items: ResponseOutputItem[], reply: ReplyBuilder, streamed: boolean): Slot<ResponseReasoningItem>[] {
  return items.flatMap((item): Slot<ResponseReasoningItem>[] => {
    if (item.type === 'reasoning' && item.encrypted_content) {
      const { type, id, summary, encrypted_content } = item;
      return [{ reasoning: { type, id, summary, encrypted_content } }];
    }
    if (item.type === 'message') {
      const text = listOf(item.content)
        .map((part) => (part.type === 'refusal' ? part.refusal : part.text))
        .join('');
      if (!streamed) reply.text(text);
      return [{ text: text.length, phase: item.phase ?? undefined }];
    }
    if (item.type !== 'function_call') return [];
    reply.calls.push({ id: textOf(item.call_id), name: textOf(item.name), arguments: argumentsText(item.arguments) });
    return [{ call: true }];
  });
}

/** OpenAI's Responses API, with nothing stored at the other end. */
export const openAi: FormatFactory = (url, entry) => {
  const { model } = entry;
  const server = new Server(url, entry, {
    advice: { unreachable: 'Check the network, and HTTPS_PROXY if you need one.' },
  });
  const history = new SignedReasoning(`openai ${model}`, SPELLING);

  return {
    server,

    describe: async () => ({
      window: WINDOWS.find(([family]) => family.test(model))?.[1] ?? USUAL_WINDOW,
      takesTools: true,
    }),

    adapt: (said, { messages }) => said.includes('invalid_encrypted_content') && history.withdraw(messages),

    async exchange({ request, refused, reply, events }) {
      const fields: ResponseCreateParamsStreaming = {
        model,
        stream: true,
        store: false,
        include: ['reasoning.encrypted_content'],
        instructions: request.system || undefined,
        // A strict schema can have no optional arguments.
        tools: unlessEmpty(request.tools)?.map((tool) => ({ type: 'function', ...tool, strict: false })),
        max_output_tokens: request.maxTokens && Math.max(request.maxTokens, MIN_OUTPUT_TOKENS),
        temperature: request.temperature,
      };
      const body = requestBody(fields, refused, 'input', request.messages.map(history.encoded));
      const items: ResponseOutputItem[] = [];
      let streamed = false;
      let response: Response | undefined;
      for await (const event of events<ResponseStreamEvent | Response>('responses', body)) {
        if (!('type' in event)) response = event.status && event;
        else if (event.type === 'response.output_text.delta' || event.type === 'response.refusal.delta') {
          streamed = true;
          reply.text(event.delta);
        } else if (
          event.type === 'response.reasoning_summary_text.delta' ||
          event.type === 'response.reasoning_text.delta'
        )
          reply.reasoning(event.delta);
        else if (event.type === 'response.function_call_arguments.delta') reply.calling(event.delta);
        else if (event.type === 'response.output_item.done') items.push(event.item);
        else if (event.type === 'response.failed') throw server.failure(event.response.error ?? {});
        else if (event.type === 'response.completed' || event.type === 'response.incomplete') response = event.response;
        if (response) break;
      }
      if (!response) return;
      const { output, usage, status, incomplete_details: cut } = response;
      if (cut?.reason === 'content_filter')
        throw server.failure({ code: 400, message: 'A content filter stopped the reply.' });
      reply.state = history.stateOf(readItems(unlessEmpty(listOf(output)) ?? listOf(items), reply, streamed));
      reply.usage(usage?.input_tokens, usage?.output_tokens, usage?.input_tokens_details?.cached_tokens);
      reply.finish = status === 'incomplete' ? 'length' : 'stop';
    },
  };
};
