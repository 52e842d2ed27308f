import type { ToolSpec } from '../../protocol/messages.ts';
import { type ParsedCall, readXmlValue } from '../embedded/host/call-syntax.ts';
import type { Schema } from '../embedded/host/schema-grammar.ts';
import { endOfObject } from '../object-scanner.ts';
import { argumentsText, isObject, parseObject } from '../wires/json.ts';

export interface WrittenCall extends ParsedCall {
  /** Its arguments as they were written, with or without the name. */
  source: string;
}

/** A stretch of a reply that is not meant for the user. */
export interface Markup {
  calls: WrittenCall[];
  /** Whether a tag says that it is a call. Plain JSON may be anything. */
  tagged: boolean;
  thought?: string;
}

const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'input'];
const CALL_KEYS = new Set(['name', 'tool', 'function', 'type', 'id', ...ARGUMENT_KEYS]);
const NAMED = String.raw`\{\s*(?:"(?:type|id)"\s*:\s*"[^"]*"\s*,\s*)*(?:"function"\s*:\s*\{\s*)?"(?:name|tool|function)"\s*:\s*"([^"]+)"\s*,\s*"(?:${ARGUMENT_KEYS.join('|')})"\s*:\s*`;
const FENCE = '```(?:json|tool_call|tool_code)?[ \\t]*\\r?\\n';

/** How a call in plain or fenced JSON begins. The group is the tool's name. */
export const JSON_CALL_START = new RegExp(String.raw`^(?:${FENCE}\s*)?(?:\[\s*)?${NAMED}`);

/** A place in a text. */
export class Cursor {
  readonly text: string;
  at: number;

  constructor(text: string, at: number) {
    this.text = text;
    this.at = at;
  }

  /** Moves past `pattern`, which must be sticky, if it comes next. */
  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  /** Moves past a JSON object, or to the end if it is never closed. */
  takeObject(): string | undefined {
    if (!this.take(/\s*(?=\{)/y)) return undefined;
    const start = this.at;
    this.at = endOfObject(this.text, start);
    return this.text.slice(start, this.at);
  }
}

function jsonCall(source: string): WrittenCall | undefined {
  const parsed = parseObject(source);
  if (!parsed) {
    // Cut off or malformed: the gate will say so to the model.
    const [head, name] = new RegExp(`^${NAMED}`).exec(source) ?? [];
    if (!head || !name) return undefined;
    return { name, arguments: source.slice(head.length, endOfObject(source, head.length)) || '{', source };
  }
  const call = isObject(parsed.function) ? parsed.function : parsed;
  const name = call.name ?? call.tool ?? call.function;
  // With other keys, such as a description, it tells of a tool and does not call it.
  if (typeof name !== 'string' || Object.keys(call).some((key) => !CALL_KEYS.has(key))) return undefined;
  return { name, arguments: argumentsText(ARGUMENT_KEYS.map((key) => call[key]).find(Boolean)), source };
}

/** One object, several in a row, or a list of them. */
function jsonCalls(cursor: Cursor): WrittenCall[] {
  const calls: WrittenCall[] = [];
  const listed = cursor.take(/\s*\[/y);
  do {
    const source = cursor.takeObject();
    const call = source && jsonCall(source);
    if (!call) return [];
    calls.push(call);
  } while (cursor.take(/\s*(?:[,;]\s*)?(?=\{)/y));
  if (listed) cursor.take(/\s*\]/y);
  return calls;
}

/** Qwen's `<function=…>` with a `<parameter=…>` for each argument, or Llama's with a JSON object. */
function xmlCalls(cursor: Cursor, tools: readonly ToolSpec[]): WrittenCall[] {
  const start = cursor.at;
  const name = cursor.take(/\s*<function=([^<>\s]+)>/y)?.[1];
  if (!name) return [];
  const schema: Schema = tools.find((tool) => tool.name === name)?.parameters ?? {};
  const json = cursor.takeObject();
  const values = new Map<string, unknown>();
  // A value may hold the closing tag itself, so the tag counts only where markup goes on after it.
  const parameter =
    /\s*<parameter=([^>\s]+)>\n?(.*?)\n?<\/parameter>(?=\s*(?:<parameter=|<\/function>|<\/tool_call>|$))/sy;
  for (let found = json ? null : cursor.take(parameter); found; found = cursor.take(parameter)) {
    const [, key = '', value = ''] = found;
    values.set(key, readXmlValue(value, schema.properties?.[key] ?? {}));
  }
  const closed = cursor.take(/\s*(?:<\/function>|(?=<\/tool_call>))/y);
  // What follows is a value that was cut off, and text inside a value is never a call.
  if (!closed && !json && !cursor.take(/\s*(?:<.*)?$/sy)) return [];
  const whole = JSON.stringify(Object.fromEntries(values));
  return [
    { name, arguments: json ?? (closed ? whole : whole.slice(0, -1)), source: cursor.text.slice(start, cursor.at) },
  ];
}

/** A name, then its arguments as an object. */
function namedCall(cursor: Cursor, name: string): WrittenCall[] {
  const json = cursor.takeObject() ?? (cursor.take(/\s*$/y) ? '{' : undefined);
  return json ? [{ name, arguments: json, source: json }] : [];
}

function hermesCalls(cursor: Cursor, tools: readonly ToolSpec[]): WrittenCall[] {
  const calls = cursor.take(/(?=\s*<)/y) ? xmlCalls(cursor, tools) : jsonCalls(cursor);
  cursor.take(/\s*<\/tool_call>/y);
  return calls;
}

function mistralCalls(cursor: Cursor): WrittenCall[] {
  const name = cursor.take(/\s*([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?/y)?.[1];
  return name ? namedCall(cursor, name) : jsonCalls(cursor);
}

/** One message of the harmony format: a call, a thought, or only the heading of the answer. */
function harmony(cursor: Cursor): Markup | undefined {
  const heading = cursor.take(/<\|(?:start|channel)\|>[^\n{]{0,200}?<\|message\|>/y)?.[0];
  if (!heading) return undefined;
  const name = /to=(?:functions\.)?([\w.-]+)/.exec(heading)?.[1];
  if (name) {
    const calls = namedCall(cursor, name);
    cursor.take(/\s*<\|(?:call|end)\|>/y);
    return calls.length > 0 ? { calls, tagged: true } : undefined;
  }
  const thought = heading.includes('analysis') ? cursor.take(/(.*?)(?:<\|end\|>|$)/sy)?.[1] : '';
  return { calls: [], tagged: true, thought };
}

/** Reads the markup at the cursor, in any syntax that models are trained on. */
export function readMarkup(cursor: Cursor, tools: readonly ToolSpec[]): Markup | undefined {
  if (cursor.take(/<\|(?:end|return)\|>/y)) return { calls: [], tagged: true };
  if (cursor.take(/(?=<\|(?:start|channel)\|>)/y)) return harmony(cursor);
  let calls: WrittenCall[];
  let tagged = true;
  if (cursor.take(/<tool_call>|(?=<function=)/y)) calls = hermesCalls(cursor, tools);
  else if (cursor.take(/\[TOOL_CALLS\]/y)) calls = mistralCalls(cursor);
  else {
    tagged = cursor.take(/<\|python_tag\|>/y) !== null;
    const fenced = cursor.take(new RegExp(FENCE, 'y'));
    calls = jsonCalls(cursor);
    if (fenced && !cursor.take(/\s*(?:```|$)/y)) return undefined;
    cursor.take(/\s*<\|eo[mt]_id\|>/y);
  }
  return calls.length > 0 ? { calls, tagged } : undefined;
}
