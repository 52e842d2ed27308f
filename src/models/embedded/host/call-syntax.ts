import { attempt } from '../../../base/errors.ts';
import type { ToolCall, ToolSpec } from '../../../protocol/messages.ts';
import { endOfObject } from '../../object-scanner.ts';
import { either, Grammar, literal, type Schema } from './schema-grammar.ts';

/** Every syntax opens with this. From there to the end of the reply, a grammar holds the model to the schemas. */
export const CALL_OPEN = '<tool_call>';
export const CALL_CLOSE = '</tool_call>';
const FURTHER_CALLS = '{0,7}';

export type ParsedCall = Omit<ToolCall, 'id'>;

export interface CallSyntax {
  /** The GBNF for what follows the first `CALL_OPEN`. */
  grammar(tools: readonly ToolSpec[]): string;
  /** Reads what that grammar produced. A call that was cut off has arguments that are not valid JSON. */
  parse(text: string, tools: readonly ToolSpec[]): ParsedCall[];
}

function anyJsonCall(grammar: Grammar, tools: readonly ToolSpec[]): string {
  const calls = tools.map(
    ({ name, parameters }) =>
      `${literal(`{"name": ${JSON.stringify(name)}, "arguments": `)} ${grammar.json(parameters)} "}"`,
  );
  return grammar.rule(either(calls));
}

function parseJsonCalls(text: string): ParsedCall[] {
  const calls: ParsedCall[] = [];
  const head = /\{"name": ("(?:[^"\\]|\\.)*")(?:, "arguments": )?/g;
  for (let match = head.exec(text); match; match = head.exec(text)) {
    const start = head.lastIndex;
    head.lastIndex = endOfObject(text, start);
    const name: string = attempt(() => JSON.parse(match[1] as string)) ?? '';
    calls.push({ name, arguments: text.slice(start, head.lastIndex) || '{' });
  }
  return calls;
}

function blocksOf(grammar: Grammar, body: string): string {
  const block = grammar.rule(`"\\n" ${body} ${literal(`\n${CALL_CLOSE}`)}`);
  return grammar.finish(`${block} (${literal(`\n${CALL_OPEN}`)} ${block})${FURTHER_CALLS}`);
}

/** A JSON object in each block: Hermes, Qwen2.5, Qwen3, SmolLM3. */
export const hermesSyntax: CallSyntax = {
  grammar(tools) {
    const grammar = new Grammar();
    return blocksOf(grammar, anyJsonCall(grammar, tools));
  },
  parse: parseJsonCalls,
};

/** One block with a JSON list: SmolLM2, and what any other model is taught in its system prompt. */
export const listSyntax: CallSyntax = {
  grammar(tools) {
    const grammar = new Grammar();
    const call = anyJsonCall(grammar, tools);
    return grammar.finish(`"[" ${call} (", " ${call})${FURTHER_CALLS} ${literal(`]${CALL_CLOSE}`)}`);
  },
  parse: parseJsonCalls,
};

const PARAMETER_END = '\n</parameter>';

function mayBe(type: string, schema: Schema): boolean {
  const branches = schema.anyOf ?? schema.oneOf;
  if (branches) return branches.some((branch) => mayBe(type, branch));
  return schema.type === undefined || [schema.type].flat().some((one) => (one === 'integer' ? 'number' : one) === type);
}

/** In the XML syntax a string has no quotes, so only the schema tells `12` from `"12"`. What fits no type stays text. */
export function readXmlValue(text: string, schema: Schema): unknown {
  if (schema.type === 'string' || schema.enum?.includes(text)) return text;
  const isPythonBoolean = /^\s*(?:true|false)\s*$/i.test(text) && !mayBe('string', schema);
  const value: unknown = attempt(() => JSON.parse(isPythonBoolean ? text.toLowerCase() : text));
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return value !== undefined && type !== 'string' && mayBe(type, schema) ? value : text;
}

/** `<function=…>` with a `<parameter=…>` for each argument: Qwen3-Coder, Qwen3.5, Qwen3.6. */
export const xmlSyntax: CallSyntax = {
  grammar(tools) {
    const grammar = new Grammar();
    const anyText = grammar.textThrough(PARAMETER_END);
    const value = (schema: Schema): string => {
      const end = literal(PARAMETER_END);
      const values = schema.const === undefined ? schema.enum : [schema.const];
      if (values?.length && values.every((one) => typeof one === 'string'))
        return `${either(values.map(literal))} ${end}`;
      // These templates print a boolean as Python does, so that is what the models have seen.
      if (schema.type === 'boolean') return `(boolean | "True" | "False") ${end}`;
      return mayBe('string', schema) ? anyText : `${grammar.json(schema)} ${end}`;
    };
    const parameter = (name: string, schema: Schema): string =>
      `${literal(`\n<parameter=${name}>\n`)} ${value(schema)}`;
    const functions = tools.map(
      (tool) => `${literal(`<function=${tool.name}>`)} ${grammar.properties(tool.parameters, '', parameter)}`,
    );
    return blocksOf(grammar, `${either(functions)} "\\n</function>"`);
  },
  parse(text, tools) {
    const calls: ParsedCall[] = [];
    const head = /<function=([^<>\n]+)>/g;
    for (let match = head.exec(text); match; match = head.exec(text)) {
      const name = match[1] as string;
      const schema: Schema = tools.find((tool) => tool.name === name)?.parameters ?? {};
      const values = new Map<string, unknown>();
      const parameter = /\n<parameter=([^>\n]+)>\n(.*?)\n<\/parameter>/sy;
      parameter.lastIndex = head.lastIndex;
      for (let found = parameter.exec(text); found; found = parameter.exec(text)) {
        const [, key = '', value = ''] = found;
        values.set(key, readXmlValue(value, schema.properties?.[key] ?? {}));
        head.lastIndex = parameter.lastIndex;
      }
      const json = JSON.stringify(Object.fromEntries(values));
      const complete = text.startsWith('\n</function>', head.lastIndex);
      calls.push({ name, arguments: complete ? json : json.slice(0, -1) });
      // What follows is a value that was cut off, and text inside a value is never a call.
      if (!complete) break;
    }
    return calls;
  },
};
