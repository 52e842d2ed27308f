import { Template } from '@huggingface/jinja';
import type { Message, ToolCall, ToolSpec } from '../../../protocol/messages.ts';
import type { ModelRequest } from '../../wire.ts';
import { parseObject } from '../../wires/json.ts';
import { CALL_CLOSE, CALL_OPEN, type CallSyntax, hermesSyntax, listSyntax, xmlSyntax } from './call-syntax.ts';
import { spacedJson } from './schema-grammar.ts';
import type { Vocabulary } from './vocabulary.ts';

type Quoting = Pick<Vocabulary, 'quote' | 'quoteName'>;

interface Turn {
  role: string;
  content: string;
  tool_calls?: unknown[];
}

/** For a file that brings no template. */
export const CHATML =
  "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

const EMPTY_THOUGHT = /<think>\s*<\/think>\s*$/;

/** How a template's source spells the start of a Hermes call, inside a string literal or not. */
const MENTIONS_HERMES = /<tool_call>(?:\\n|\n)\{\\?"name/;
const EXAMPLE_CALL = { name: 'tool_name', arguments: { argument: 'value' } };

/** A model's own chat template, and the call syntax that goes with it. */
export class ChatTemplate {
  readonly syntax: CallSyntax;
  readonly #template: Template;
  readonly #variables: Record<string, unknown>;
  readonly #quoting: Quoting;
  readonly #takesSystem: boolean;
  /** Whether the template shows tools and calls itself. Otherwise they go into the text of the messages. */
  readonly #native: boolean;
  /** How a reply opens where that includes an empty thought, and the part of it before the thought. */
  readonly #opening: { whole: string; header: string } | undefined;

  constructor(source: string, tokens: { bos_token: string; eos_token: string }, quoting: Quoting) {
    this.#template = new Template(source);
    // Thinking multiplies the wait on local hardware.
    this.#variables = { ...tokens, enable_thinking: false };
    this.#quoting = quoting;

    // What a template can do is learned by trying it.
    const user = { role: 'user', content: 'U' };
    this.#takesSystem = this.#probe([{ role: 'system', content: 'SYSTEM' }, user]).includes('SYSTEM');
    const call = this.#call({ id: 'call00001', name: 'probe', arguments: '{"key": "value"}' });
    const tool = this.#tool({
      name: 'probe',
      description: 'DESCRIPTION',
      parameters: { type: 'object', properties: {} },
    });
    const sample = this.#probe([user, { role: 'assistant', content: '', tool_calls: [call] }], [tool]);
    const shows = (text: string): boolean => sample.includes('DESCRIPTION') && sample.includes(`${CALL_OPEN}\n${text}`);
    const writesXml = shows('<function=probe>\n<parameter=key>\nvalue\n');
    this.#native = writesXml || shows('{"name": "probe", "arguments": {');
    // SmolLM3's template names the syntax that the model knows, but cannot write a call.
    if (writesXml) this.syntax = xmlSyntax;
    else this.syntax = this.#native || MENTIONS_HERMES.test(source) ? hermesSyntax : listSyntax;

    const whole = this.#probe([user], undefined, true).slice(this.#probe([user]).length);
    const header = whole.replace(EMPTY_THOUGHT, '');
    this.#opening = header && header !== whole ? { whole, header } : undefined;
  }

  /** The prompt up to where the reply begins, with all that came from messages and tools quoted. */
  prompt({ system, messages, tools }: Pick<ModelRequest, 'system' | 'messages' | 'tools'>): string {
    const definitions = tools.length > 0 ? tools.map((tool) => this.#tool(tool)) : undefined;
    const head = [this.#quoting.quote(system), definitions && !this.#native ? this.#instructions(definitions) : ''];
    const content = head.filter(Boolean).join('\n\n');
    const turns: Turn[] = content ? [{ role: this.#takesSystem ? 'system' : 'user', content }] : [];
    for (const message of messages) {
      const turn = this.#turn(message);
      const last = turns.at(-1);
      // Some templates insist that the two sides take turns.
      if (turn.role === 'user' && last?.role === 'user') last.content += `\n\n${turn.content}`;
      else turns.push(turn);
    }
    return this.#keepEmptyThoughts(this.#render(turns, this.#native ? definitions : undefined, true));
  }

  /** Qwen's templates drop the empty thought from earlier replies, which would rewrite the prompt at each new turn. */
  #keepEmptyThoughts(prompt: string): string {
    if (!this.#opening) return prompt;
    const { whole, header } = this.#opening;
    const [first, ...replies] = prompt.split(header);
    return first + replies.map((reply) => (reply.startsWith('<think>') ? header : whole) + reply).join('');
  }

  #turn(message: Message): Turn {
    const content = this.#quoting.quote(message.text);
    switch (message.role) {
      case 'user':
        return {
          role: 'user',
          content: message.images?.length ? `${content}\n[An image that you cannot see]` : content,
        };
      case 'tool':
        return this.#native
          ? { role: 'tool', content }
          : { role: 'user', content: `<tool_response>\n${content}\n</tool_response>` };
      case 'assistant': {
        if (message.calls.length === 0) return { role: 'assistant', content };
        const calls = message.calls.map((call) => this.#call(call));
        if (this.#native) return { role: 'assistant', content, tool_calls: calls };
        const block = this.#written(calls.map((call) => call.function));
        return { role: 'assistant', content: content ? `${content}\n${block}` : block };
      }
    }
  }

  #instructions(tools: unknown[]): string {
    return (
      `You have access to the following tools:\n<tools>${spacedJson(tools)}</tools>\n\n` +
      `To use tools, end your reply with this, and wait for the results:\n${this.#written([EXAMPLE_CALL])}`
    );
  }

  #written(calls: unknown[]): string {
    if (this.syntax === listSyntax) return CALL_OPEN + spacedJson(calls) + CALL_CLOSE;
    return calls.map((call) => `${CALL_OPEN}\n${spacedJson(call)}\n${CALL_CLOSE}`).join('\n');
  }

  #call(call: ToolCall): { type: string; function: { name: string; arguments: unknown } } {
    // A call that was cut off is shown without arguments; its result says what happened.
    const values = this.#quoteAll(parseObject(call.arguments) ?? {});
    return { type: 'function', function: { name: this.#quoting.quoteName(call.name), arguments: values } };
  }

  #tool({ name, description, parameters: { $schema: _, ...parameters } }: ToolSpec): unknown {
    return { type: 'function', function: this.#quoteAll({ name, description, parameters }) };
  }

  #quoteAll(value: unknown): unknown {
    if (typeof value === 'string') return this.#quoting.quote(value);
    if (Array.isArray(value)) return value.map((item) => this.#quoteAll(item));
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, item]) => [this.#quoting.quoteName(key), this.#quoteAll(item)]);
    return Object.fromEntries(entries);
  }

  #render(messages: Turn[], tools: unknown[] | undefined, add_generation_prompt: boolean): string {
    return this.#template.render({ ...this.#variables, messages, add_generation_prompt, ...(tools && { tools }) });
  }

  #probe(messages: Turn[], tools?: unknown[], opensReply = false): string {
    try {
      return this.#render(messages, tools, opensReply);
    } catch {
      return '';
    }
  }
}
