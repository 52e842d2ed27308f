import { expect } from 'vitest';
import { CallFinder } from '../../src/models/recovery/call-finder.ts';
import { ReplyBuilder } from '../../src/models/wires/reply-builder.ts';
import { TOOLS } from './mock-server.ts';

export const ARGS = { path: 'a.txt', content: 'one } "two"\n</think> <b>' };
export const JSON_ARGS = JSON.stringify(ARGS);
const OBJECT = `{"name": "write", "arguments": ${JSON_ARGS}}`;
const XML = `<function=write>\n<parameter=path>\na.txt\n</parameter>\n<parameter=content>\n${ARGS.content}\n</parameter>\n</function>`;
export const LEAKS = {
  Hermes: `<tool_call>\n${OBJECT}\n</tool_call>`,
  'Hermes without its closing tag': `<tool_call>${OBJECT}`,
  'Hermes with a list': `<tool_call>[${OBJECT}]</tool_call>`,
  'Qwen XML': `<tool_call>\n${XML}\n</tool_call>`,
  'Qwen XML without its opening tag': `${XML}\n</tool_call>`,
  'Mistral with a list': `[TOOL_CALLS] [${OBJECT}]`,
  'Mistral with a name': `[TOOL_CALLS]write[ARGS]${JSON_ARGS}`,
  'Llama JSON': `{"type": "function", "name": "write", "parameters": ${JSON_ARGS}}`,
  'Llama JSON with its tag': `<|python_tag|>{"name": "write", "parameters": ${JSON_ARGS}}<|eom_id|>`,
  'Llama function': `<function=write>${JSON_ARGS}</function>`,
  harmony: `<|channel|>commentary to=functions.write <|constrain|>json<|message|>${JSON_ARGS}<|call|>`,
  'harmony with the recipient first': `<|start|>assistant to=functions.write<|channel|>commentary json<|message|>${JSON_ARGS}<|call|>`,
  'fenced JSON': `\`\`\`json\n${JSON.stringify({ name: 'write', arguments: ARGS }, null, 2)}\n\`\`\``,
};

/** Sorts a reply's text, as it would be on arriving in `pieces`. */
export function sorted(pieces, { messages = [], taught = false, ...rest } = {}) {
  const request = { system: '', messages, tools: TOOLS, ...rest };
  const shown = { text: '', reasoning: '' };
  const onDelta = ({ type, text }) => {
    if (text) shown[type] += text;
  };
  const builder = new ReplyBuilder(undefined, request, new CallFinder(request, taught, onDelta), onDelta);
  for (const piece of [pieces].flat()) builder.text(piece);
  const early = shown.text;
  builder.finish = 'stop';
  const { text, calls } = builder.end();
  expect(shown.text).toBe(text);
  return { text, reasoning: shown.reasoning, calls: calls.map((call) => [call.name, call.arguments]), early };
}
