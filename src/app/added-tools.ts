import { fromJSONSchema } from 'zod';
import * as z from 'zod/mini';
import { clip } from '../agent/recap.ts';
import { abortable } from '../base/abortable.ts';
import { messageOf, Refusal, UsageError } from '../base/errors.ts';
import type { FileContext } from '../tools/file-context.ts';
import { planRead, resolveTarget } from '../tools/file-plans.ts';
import type { Permit, Tool, ToolResult } from '../tools/tool.ts';
import { writeTool } from '../tools/write.ts';
import { fingerprint, loadFile } from '../workspace/text/disk.ts';
import { missingFile } from '../workspace/text/missing-file.ts';
import { asText } from '../workspace/text/text-file.ts';
import type { Parts } from './assemble.ts';
import type { AddedTool, ToolContext } from './library-types.ts';
import { callOwnTool } from './own-call.ts';
import { maxFileSize } from './toolset.ts';

/** Rules and remembered answers go by name, so an added tool must not share one with bugbuster's own. */
const RESERVED =
  /^(?:read|write|edit|search|bash|run_command|web_fetch|web_search|lsp|mcp|service|delegate|ask_user|action|skill|note|hook|test|syntax|lint|build|git|network)$|__/;
const REASONS = [
  'runs a tool of the host program, which says that it only reads',
  'runs a tool of the host program, which says that it changes only the project',
  'runs a tool of the host program, outside the sandbox',
] as const;

/** Checks the library's tools at once, and gives what makes gate tools of them. */
export function addedTools(added: readonly AddedTool<never>[]): (parts: () => Parts) => Tool[] {
  const checked = added.map((tool, index) => {
    const { name, level = 2 } = tool;
    if (
      !/^[\w-]{1,64}$/.test(name ?? '') ||
      RESERVED.test(name) ||
      added.findIndex((other) => other.name === name) < index
    )
      throw new UsageError(`The tool name ${name} is taken or not valid. Use up to 64 letters, digits, - and _.`);
    if (![0, 1, 2].includes(level)) throw new UsageError(`The level of the tool ${name} must be 0, 1 or 2.`);
    return { tool, level, schema: schemaOf(tool) };
  });
  return (parts) =>
    checked.map(({ tool, level, schema }) => ({
      name: tool.name,
      description: tool.description,
      schema,
      plan(args) {
        const summary = JSON.stringify(args);
        if (parts().redactor.redact(summary) !== summary)
          throw new Refusal('The arguments hold a secret, which no tool may be given. Leave it out.');
        return {
          summary,
          effects: [{ kind: 'declared', level, why: REASONS[level] }],
          detached: true,
          destination: level === 2 ? `any host (${tool.name}, outside the sandbox)` : undefined,
          run: (permit) => runAdded(parts(), tool, args as never, permit),
        };
      },
    }));
}

function schemaOf({ name, parameters = { type: 'object', properties: {} } }: AddedTool<never>): Tool['schema'] {
  try {
    if (parameters.type !== 'object') throw new Error('its type must be "object"');
    return fromJSONSchema(parameters) as unknown as Tool['schema'];
  } catch (error) {
    throw new UsageError(
      `The parameters of the tool ${name} are not a JSON Schema that can be checked: ${messageOf(error)}.`,
    );
  }
}

async function runAdded(parts: Parts, tool: AddedTool<never>, args: never, permit: Permit): Promise<ToolResult> {
  const { signal, outputLimit } = permit;
  const files = new GatedFiles(parts, signal);
  if (tool.outsideContent) parts.conversation.emit({ type: 'outside.content', source: tool.name });
  const work = async (): Promise<string> => String(await tool.run(args, { signal, files: files.open() }));
  const { output, failed } = await abortable(work(), signal).then(
    (text) => ({ output: text, failed: false }),
    (error: unknown) => ({ output: messageOf(error), failed: true }),
  );
  await files.close();
  signal.throwIfAborted();
  return { output: clip(parts.redactor.redact(output), outputLimit), failed };
}

/** One call's way to the project's files. The gate takes one call at a time, so they wait in line. */
class GatedFiles {
  readonly #parts: Parts;
  readonly #signal: AbortSignal;
  /** Its own record of what was read: the model has not seen what the tool has. */
  readonly #context: FileContext;
  #line: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(parts: Parts, signal: AbortSignal) {
    const { workspace, redactor, config } = parts;
    this.#parts = parts;
    this.#signal = signal;
    this.#context = { access: workspace.access, redactor, maxFileSize: maxFileSize(config), seen: new Map() };
  }

  open(): ToolContext['files'] {
    return {
      read: async (path) => {
        let text = '';
        await this.#call(
          this.#reader((read) => {
            text = read;
          }),
          { path },
        );
        return text;
      },
      write: (path, content) => this.#call(writeTool(this.#context), { path, content }),
    };
  }

  /** Rejects where the gate stopped the work, also if the tool caught that. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#line;
  }

  async #call(tool: Tool, args: object): Promise<void> {
    if (this.#closed) throw new Error('This call has ended, and its access to files with it.');
    const finished = this.#line.then(() => callOwnTool(this.#parts.gate, tool, args, this.#signal));
    this.#line = finished;
    const { status, output } = await finished;
    if (status !== 'ok') throw new Error(output);
  }

  #reader(give: (text: string) => void): Tool<{ path: string }> {
    const { access, redactor, seen, maxFileSize: limit } = this.#context;
    const plan: Tool<{ path: string }>['plan'] = (args) => {
      const target = resolveTarget(this.#context, args.path, 'read');
      const { path, name } = target;
      return planRead(target, name, () => {
        const stored = loadFile(path, name, limit);
        if (!stored) throw missingFile(access, path);
        const file = asText(stored.bytes);
        if (!file) throw new Refusal(`${name} is a binary file.`);
        seen.set(path, fingerprint(stored.bytes));
        give(redactor.redactLines(file.text));
        return { output: `Read ${name}.` };
      });
    };
    return { name: 'read', description: '', schema: z.object({ path: z.string() }), plan };
  }
}
