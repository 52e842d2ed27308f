import { createHash } from 'node:crypto';
import { sse } from '../support/scripted-model.ts';

// Each format gives: what it tells of its model, why it would refuse a request, and how it spells a step of a script
// (`{thought, text, calls, cutOff, split}`). All report 100 prompt tokens, 60 of them cached, and 7 of output.

const piecesOf = (step) => [step.text ?? []].flat();
const jsonOf = ({ args }) => (typeof args === 'string' ? args : JSON.stringify(args));
const halves = (text) => [text.slice(0, text.length / 2), text.slice(text.length / 2)];
const sign = (...values) => createHash('sha256').update(JSON.stringify(values)).digest('base64');
const named = (event) => `event: ${event.type}\n${sse(event)}`;

function unknownField(body, known) {
  const field = Object.keys(body).find((name) => !known.split(' ').includes(name));
  return field && `Unrecognized request argument supplied: ${field}`;
}

function unpaired(calls, results) {
  if (new Set(calls).size < calls.length) return 'tool call ids must be unique';
  if (calls.some((id) => !/^[\w-]{1,40}$/.test(id))) return 'a tool call id does not match the pattern';
  return calls.join() === results.join() ? undefined : 'each tool call must be followed by its result';
}

function isJson(text) {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

function chat(fields) {
  return {
    base: '/v1',
    path: '/v1/chat/completions',
    key: (headers) => headers.authorization?.replace('Bearer ', ''),
    error: (message) => ({ error: { message } }),
    overflow: 'request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it',
    refusal(body) {
      const calls = body.messages.flatMap((message) => message.tool_calls ?? []);
      if (calls.some((call) => !isJson(call.function.arguments))) return 'Failed to parse tool call arguments as JSON';
      const results = body.messages.filter(({ role }) => role === 'tool').map((message) => message.tool_call_id);
      return (
        unknownField(body, fields) ??
        unpaired(
          calls.map(({ id }) => id),
          results,
        )
      );
    },
    usage: { prompt_tokens: 100, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 60 } },
    calls: (step, turn) =>
      step.calls.map((call, index) => ({
        index,
        id: `call_${turn}_${index}`,
        function: { name: call.name, arguments: jsonOf(call) },
      })),
    stream(step, turn) {
      const parts = this.calls(step, turn).flatMap(({ function: { name, arguments: json }, index, id }) => [
        { index, id, function: { name, arguments: '' } },
        ...(step.split ?? halves)(json).map((half) => ({ index, function: { arguments: half } })),
      ]);
      const deltas = [
        { role: 'assistant', content: null, reasoning_content: step.thought },
        ...piecesOf(step).map((content) => ({ content })),
        ...parts.map((part) => ({ tool_calls: [part] })),
      ];
      const finish = { delta: {}, finish_reason: step.cutOff ? 'length' : 'stop' };
      return [
        ...deltas.map((delta) => sse({ choices: [{ delta, message: this.repeats ? delta : undefined }] })),
        sse({ choices: [finish] }) + sse({ choices: [], usage: this.usage }) + sse('[DONE]'),
      ];
    },
    whole(step, turn) {
      const message = {
        content: piecesOf(step).join(''),
        tool_calls: this.calls(step, turn).map(({ index, ...call }) => call),
      };
      return { choices: [{ message, finish_reason: 'stop' }], usage: this.usage };
    },
  };
}

const openai_compat = {
  ...chat(
    'model stream stream_options tools messages max_tokens temperature seed stop continue_final_message add_generation_prompt',
  ),
  routes: { '/v1/models': { data: [{ id: 'm', owned_by: 'vllm', max_model_len: 32_768 }] } },
};

const foundry_local = {
  ...chat('model stream tools messages max_tokens temperature seed random_seed stop'),
  repeats: true,
  routes: { '/v1/models': { data: [{ id: 'm-instruct-generic-cpu:4', maxInputTokens: 28_672, toolCalling: true }] } },
};

export const SHOWN = {
  capabilities: ['completion', 'tools', 'vision'],
  template: '{{ range $i, $_ := .Messages }}{{ $last := true }}{{ end }}',
  details: { parameter_size: '8B' },
  model_info: { 'general.architecture': 'x', 'x.context_length': 131_072 },
};

const ollama = {
  base: '',
  path: '/api/chat',
  key: openai_compat.key,
  routes: { '/api/show': SHOWN },
  error: (error) => ({ error }),
  overflow: 'the input length exceeds the context length',
  refusal(body) {
    const calls = body.messages.flatMap((message) => message.tool_calls ?? []);
    if (calls.some((call) => typeof call.function.arguments !== 'object'))
      return 'cannot unmarshal string into arguments';
    // The real one would not refuse: it would cut the prompt and say nothing.
    if (body.truncate !== false || body.shift !== false || !body.options.num_ctx) return 'the prompt may be cut';
    const results = body.messages.filter(({ role }) => role === 'tool').map((message) => message.tool_name);
    return calls.map((call) => call.function.name).join() === results.join() ? undefined : 'unpaired call';
  },
  stream(step) {
    const { message, ...end } = this.whole(step);
    const messages = [
      { thinking: step.thought },
      ...piecesOf(step).map((content) => ({ content })),
      { tool_calls: message.tool_calls },
    ];
    return [...messages.map((one) => ({ message: one, done: false })), end].map((line) => `${JSON.stringify(line)}\n`);
  },
  whole: (step) => ({
    message: {
      content: piecesOf(step).join(''),
      tool_calls: step.calls.map(({ name, args }) => ({ function: { name, arguments: args } })),
    },
    done: true,
    done_reason: step.cutOff ? 'length' : 'stop',
    prompt_eval_count: 100,
    eval_count: 7,
  }),
};

const openai = {
  base: '/v1',
  path: '/v1/responses',
  key: openai_compat.key,
  routes: {},
  error: openai_compat.error,
  overflow: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
  refusal(body, issued) {
    const { input } = body;
    if (body.store !== false || body.previous_response_id) return 'the response would be stored';
    if (body.tools?.some((tool) => tool.strict !== false)) return "'required' must include every key in properties";
    for (const [index, item] of input.entries()) {
      if (item.type === 'item_reference' || (item.id && !item.encrypted_content))
        return `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`;
      if (item.type === 'reasoning' && item.encrypted_content !== sign(item.id)) return 'invalid_encrypted_content';
      if (item.type === 'reasoning' && (!input[index + 1] || input[index + 1].role === 'user'))
        return `Item '${item.id}' of type 'reasoning' was provided without its required following item.`;
      const needed = issued.get(item.call_id);
      if (needed && !input.slice(0, index).some(({ id }) => id === needed))
        return "Item of type 'function_call' was provided without its required 'reasoning' item.";
    }
    const ids = (type) => input.filter((item) => item.type === type).map((item) => item.call_id);
    return (
      unknownField(body, 'model stream store include instructions tools input max_output_tokens temperature') ??
      unpaired(ids('function_call'), ids('function_call_output'))
    );
  },
  whole(step, turn, body, issued) {
    const id = `rs_${turn}`;
    const encrypted_content = body.include?.includes('reasoning.encrypted_content') ? sign(id) : null;
    const text = piecesOf(step).join('');
    const calls = step.calls.map((call, index) => {
      if (step.thought) issued.set(`call_${turn}_${index}`, id);
      return {
        type: 'function_call',
        id: `fc_${index}`,
        call_id: `call_${turn}_${index}`,
        name: call.name,
        arguments: jsonOf(call),
      };
    });
    const output = [
      step.thought && { type: 'reasoning', id, summary: [], encrypted_content },
      text && { type: 'message', id: `msg_${turn}`, phase: 'commentary', content: [{ type: 'output_text', text }] },
      ...calls,
    ].filter(Boolean);
    const usage = { input_tokens: 100, output_tokens: 7, input_tokens_details: { cached_tokens: 60 } };
    return { object: 'response', status: step.cutOff ? 'incomplete' : 'completed', error: null, output, usage };
  },
  stream(step, ...rest) {
    const response = this.whole(step, ...rest);
    return [
      { type: 'response.reasoning_summary_text.delta', delta: step.thought ?? '' },
      ...piecesOf(step).map((delta) => ({ type: 'response.output_text.delta', delta })),
      ...step.calls
        .flatMap((call) => step.split?.(jsonOf(call)) ?? jsonOf(call))
        .map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      ...response.output.map((item) => ({ type: 'response.output_item.done', item })),
      { type: `response.${response.status}`, response },
    ].map(named);
  },
};

/** A thinking block is signed together with the conversation before it. */
function signThinking(thinking, system, before) {
  const said = before.map(({ content }) =>
    content.filter(({ type }) => type !== 'thinking').map(({ cache_control, ...block }) => block),
  );
  return sign(thinking, system, said);
}

const anthropic = {
  base: '',
  path: '/v1/messages',
  key: (headers) => headers['anthropic-version'] && headers['x-api-key'],
  routes: {
    '/v1/models/m': {
      max_input_tokens: 200_000,
      max_tokens: 64_000,
      capabilities: { thinking: { types: { adaptive: { supported: true } } } },
    },
  },
  error: (message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),
  overflow: 'prompt is too long: 9000 tokens > 8192 maximum',
  refusal(body, issued) {
    const { messages } = body;
    if (!body.max_tokens) return 'max_tokens: Field required';
    if (JSON.stringify(body).split('"cache_control":').length > 5)
      return 'A maximum of 4 blocks with cache_control may be provided.';
    if (body.thinking && body.temperature !== undefined)
      return '`temperature` may only be set to 1 when thinking is enabled.';
    if (messages.at(-1).role !== 'user') return 'This model does not support assistant message prefill.';
    const idsIn = (message, key) => (message?.content ?? []).flatMap((block) => block[key] ?? []);
    for (const [index, { content }] of messages.entries()) {
      if (content.length === 0 || content.some(({ type, text }) => type === 'text' && !text.trim()))
        return 'text content blocks must be non-empty';
      if (content.some(({ type, input }) => type === 'tool_use' && typeof input !== 'object'))
        return 'Input should be a valid dictionary';
      const problem = unpaired(idsIn(messages[index], 'id'), idsIn(messages[index + 1], 'tool_use_id'));
      if (problem) return problem;
      const thinking = content.find(({ type }) => type === 'thinking');
      if (thinking && thinking.signature !== signThinking(thinking.thinking, body.system, messages.slice(0, index))) {
        issued.clear();
        return `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block.`;
      }
      if (idsIn(messages[index], 'id').some((id) => issued.has(id)) && content[0].type !== 'thinking')
        return 'Expected `thinking` or `redacted_thinking`, but found `tool_use`.';
    }
    return unknownField(body, 'model stream max_tokens system tools thinking temperature stop_sequences messages');
  },
  whole(step, turn, body, issued) {
    const text = piecesOf(step).join('');
    const calls = step.calls.map(({ name, args }, index) => ({
      type: 'tool_use',
      id: `toolu_${turn}_${index}`,
      name,
      input: args,
    }));
    if (step.thought) for (const { id } of calls) issued.set(id, true);
    const content = [
      step.thought && {
        type: 'thinking',
        thinking: step.thought,
        signature: signThinking(step.thought, body.system, body.messages),
      },
      text && { type: 'text', text },
      ...calls,
    ].filter(Boolean);
    const usage = { input_tokens: 10, cache_creation_input_tokens: 30, cache_read_input_tokens: 60, output_tokens: 7 };
    return { type: 'message', content, stop_reason: step.cutOff ? 'max_tokens' : 'end_turn', usage };
  },
  stream(step, ...rest) {
    const { content, stop_reason, usage } = this.whole(step, ...rest);
    const spell = {
      thinking: ({ thinking, signature }) => [
        { thinking: '', signature: '' },
        ...halves(thinking).map((half) => ({ type: 'thinking_delta', thinking: half })),
        { type: 'signature_delta', signature },
      ],
      text: () => [{ text: '' }, ...piecesOf(step).map((text) => ({ type: 'text_delta', text }))],
      tool_use: ({ input }) => [
        { input: {} },
        ...(step.split ?? halves)(jsonOf({ args: input })).map((half) => ({
          type: 'input_json_delta',
          partial_json: half,
        })),
      ],
    };
    const blocks = content.flatMap((block, index) => {
      const [empty, ...deltas] = spell[block.type](block);
      return [
        { type: 'content_block_start', index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    });
    const start = { type: 'message_start', message: { content: [], usage: { ...usage, output_tokens: 1 } } };
    const end = { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 7 } };
    return [...[start, { type: 'ping' }, ...blocks].map(named), named(end) + named({ type: 'message_stop' })];
  },
};

export const FORMATS = { openai_compat, ollama, openai, anthropic, foundry_local };
