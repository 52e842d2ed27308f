import type {
  Message as Answer,
  Base64ImageSource,
  ContentBlock,
  ContentBlockParam,
  MessageCreateParamsStreaming,
  MessageDeltaUsage,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  Tool,
} from '@anthropic-ai/sdk/resources/messages';
import type { ModelInfo } from '@anthropic-ai/sdk/resources/models';
import type { Message, ToolCall } from '../../protocol/messages.ts';
import type { FormatFactory } from './format.ts';
import { argumentsText, firstCount, listOf, parseObject, textOf } from './json.ts';
import type { ReplyBuilder } from './reply-builder.ts';
import { requestBody, unlessEmpty } from './request-body.ts';
import { Server } from './server.ts';
import { SignedReasoning, type Slot, type Spelling } from './signed-reasoning.ts';

const API_VERSION = '2023-06-01';
const USUAL_WINDOW = 200_000;
/** The API needs a limit. The first is for a model that does not tell its own. */
const USUAL_OUTPUT_TOKENS = 8192;
const MAX_OUTPUT_TOKENS = 32_000;
const CACHE_MARK = { type: 'ephemeral' } as const;

const SPELLING: Spelling<ContentBlockParam> = {
  part(part): ContentBlockParam {
    if ('reasoning' in part) return part.reasoning;
    if ('text' in part) return { type: 'text', text: part.text };
    return { type: 'tool_use', id: part.call.id, name: part.call.name, input: parseObject(part.call.arguments) ?? {} };
  },
  other(message): ContentBlockParam[] {
    const { text } = message;
    if (message.role === 'tool') return [{ type: 'tool_result', tool_use_id: message.callId, content: text }];
    const images = (message.images ?? []).map(({ mediaType, base64: data }): ContentBlockParam => {
      return {
        type: 'image',
        source: { type: 'base64', media_type: mediaType as Base64ImageSource['media_type'], data },
      };
    });
    return text.trim() ? [...images, { type: 'text', text }] : images;
  },
};

/**
 * Joins the blocks of neighbouring messages into turns, since all results of a reply's calls must be in the next one.
 * The last two user turns get cache marks: one stores this prompt, the other finds the one before it.
 */
function turnsOf(messages: readonly Message[], encoded: (message: Message) => Buffer): Buffer[] {
  const opening = (role: string): Buffer => Buffer.from(`,{"role":"${role}","content":[`);
  const [user, assistant, close] = [opening('user'), opening('assistant'), Buffer.from(']}')];
  const pieces: Buffer[] = [];
  const userEnds: number[] = [];
  let turn: Buffer | undefined;
  for (const message of messages) {
    const blocks = encoded(message);
    if (blocks.length === 0) continue;
    const next = message.role === 'assistant' ? assistant : user;
    if (next === turn) pieces.push(blocks);
    else {
      if (turn) pieces.push(close);
      pieces.push(next, blocks.subarray(1));
    }
    if (next === user) userEnds[userEnds.length - (next === turn ? 1 : 0)] = pieces.length - 1;
    turn = next;
  }
  const mark = Buffer.from(`,"cache_control":${JSON.stringify(CACHE_MARK)}}`);
  for (const end of userEnds.slice(-2)) pieces[end] = Buffer.concat([(pieces[end] as Buffer).subarray(0, -1), mark]);
  if (turn) pieces.push(close);
  return pieces;
}

/** Reads a reply's blocks, which come one after another. */
class BlockReader {
  readonly slots: Slot<ContentBlockParam>[] = [];
  readonly #reply: ReplyBuilder;
  #call?: ToolCall;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  start(block: ContentBlock): void {
    this.#call = undefined;
    if (block.type === 'text') {
      this.slots.push({ text: 0 });
      this.add({ type: 'text_delta', text: block.text ?? '' });
    } else if (block.type === 'thinking' || block.type === 'redacted_thinking') {
      this.slots.push({ reasoning: { ...block } });
      if (block.type === 'thinking') this.#reply.reasoning(block.thinking);
    } else if (block.type === 'tool_use') {
      // In a stream the input starts as `{}`, and all of it follows as text.
      const input = argumentsText(block.input).replace(/^\{\}$/, '');
      this.#call = { id: textOf(block.id), name: textOf(block.name), arguments: input };
      this.#reply.calling(input);
      this.#reply.calls.push(this.#call);
      this.slots.push({ call: true });
    }
  }

  add(delta: RawContentBlockDelta): void {
    const slot = this.slots.at(-1) ?? { call: true };
    if (delta.type === 'text_delta') {
      if ('text' in slot) slot.text += delta.text.length;
      this.#reply.text(delta.text);
    } else if (delta.type === 'input_json_delta' && this.#call) {
      this.#call.arguments += delta.partial_json;
      this.#reply.calling(delta.partial_json);
    } else if ('reasoning' in slot && slot.reasoning.type === 'thinking') {
      if (delta.type === 'signature_delta') slot.reasoning.signature = delta.signature;
      if (delta.type !== 'thinking_delta') return;
      slot.reasoning.thinking += delta.thinking;
      this.#reply.reasoning(delta.thinking);
    }
  }
}

/** Anthropic's Messages API. */
export const anthropic: FormatFactory = (url, entry) => {
  const { model, api_key: key } = entry;
  const root = new URL(url);
  root.pathname = root.pathname.replace(/\/v1\/?$/, '');
  const server = new Server(root, entry, {
    headers: { 'anthropic-version': API_VERSION, ...(key && { 'x-api-key': key }) },
    advice: { unreachable: 'Check the network, and HTTPS_PROXY if you need one.' },
  });
  const history = new SignedReasoning(`anthropic ${model}`, SPELLING);
  let thinks = false;

  return {
    server,

    async describe(signal) {
      const info = await server.probe<Partial<ModelInfo>>(`v1/models/${encodeURIComponent(model)}`, signal, {
        raise: ['unreachable'],
      });
      thinks = info?.capabilities?.thinking?.types?.adaptive?.supported === true;
      return {
        window: firstCount(info?.max_input_tokens) ?? USUAL_WINDOW,
        maxOutputTokens: firstCount(info?.max_tokens),
        takesTools: true,
        images: info?.capabilities?.image_input?.supported,
      };
    },

    adapt: (said, { messages }) =>
      /signature.{1,8}thinking|thinking.{1,60}cannot be modified/.test(said) && history.withdraw(messages),

    async exchange({ request, facts, refused, reply, events }) {
      const { system, temperature } = request;
      const limit = facts.maxOutputTokens;
      // The SDK's types have dropped `temperature`, which only older models take, and none while it thinks.
      const fields: Omit<MessageCreateParamsStreaming, 'messages'> & { temperature?: number } = {
        model,
        stream: true,
        max_tokens: Math.min(request.maxTokens ?? (limit ? MAX_OUTPUT_TOKENS : USUAL_OUTPUT_TOKENS), limit ?? Infinity),
        // The tools come before it in the prompt, so this mark covers them too.
        system: system ? [{ type: 'text', text: system, cache_control: CACHE_MARK }] : undefined,
        tools: unlessEmpty(request.tools)?.map(({ parameters, ...tool }) => ({
          ...tool,
          input_schema: parameters as Tool.InputSchema,
        })),
        thinking: thinks ? { type: 'adaptive' } : undefined,
        temperature: thinks || temperature === undefined ? undefined : Math.min(temperature, 1),
        stop_sequences: unlessEmpty(request.stop?.filter((stop) => stop.trim())),
      };
      const body = requestBody(fields, refused, 'messages', turnsOf(request.messages, history.encoded));
      const blocks = new BlockReader(reply);
      const counts: Partial<MessageDeltaUsage> = {};
      const count = (usage?: object | null): unknown =>
        Object.assign(counts, Object.fromEntries(Object.entries(usage ?? {}).filter(([, value]) => value)));
      let reason: Answer['stop_reason'] = null;
      for await (const event of events<RawMessageStreamEvent | Answer>('v1/messages', body)) {
        if (event.type === 'message_start') count(event.message.usage);
        else if (event.type === 'content_block_start') blocks.start(event.content_block);
        else if (event.type === 'content_block_delta') blocks.add(event.delta);
        else if (event.type === 'message_stop') break;
        else if (event.type === 'message_delta' || event.type === 'message') {
          if (event.type === 'message') for (const block of listOf(event.content)) blocks.start(block);
          reason = (event.type === 'message' ? event : event.delta).stop_reason;
          count(event.usage);
        }
      }
      if (reason === 'refusal')
        throw server.failure({ code: 400, message: 'The model declined to go on with this request.' });
      if (reason)
        reply.finish = reason === 'max_tokens' || reason === 'model_context_window_exceeded' ? 'length' : 'stop';
      const cached = counts.cache_read_input_tokens ?? 0;
      reply.usage(
        (counts.input_tokens ?? 0) + (counts.cache_creation_input_tokens ?? 0) + cached,
        counts.output_tokens,
        cached,
      );
      reply.state = history.stateOf(blocks.slots);
    },
  };
};
