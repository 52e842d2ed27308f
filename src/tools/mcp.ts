import * as z from 'zod/mini';
import { digest } from '../base/digest.ts';
import { Refusal } from '../base/errors.ts';
import type { Definition } from '../links/mcp/catalog.ts';
import { type Link, LinkError } from '../links/mcp/link.ts';
import type { Effect } from '../protocol/effects.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { OutputCapture } from './output-capture.ts';
import type { Tool } from './tool.ts';

/** An enabled server, as its tools use it. */
export interface McpSource {
  name: string;
  link: Link;
  /** Of its entry. An approval does not carry over to another program or address. */
  digest: string;
  /** What a call does besides asking the server, and where its data goes. Throws a `Refusal` for an unusable entry. */
  reach(): { effects: Effect[]; where: string; destination?: string };
  /** Marks the conversation, before any of the server's words enter it. */
  onContent(): void;
  redactor: Redactor;
}

const MAX_OUTPUT = 64_000;

export function capped(text: string, limit: number, redactor: Redactor): string {
  const capture = new OutputCapture(Math.min(limit, MAX_OUTPUT));
  capture.add(Buffer.from(text));
  return capture.text(redactor) || '[No output]';
}

/** What a server says of its own tool, such as that it only reads, lowers no level. */
export function mcpTool(source: McpSource, definition: Definition): Tool<Record<string, unknown>> {
  const { name, description, parameters } = definition;
  return {
    name,
    description,
    parameters,
    schema: z.record(z.string(), z.unknown()),
    async plan(args) {
      const problem = (await import('../links/mcp/connection.ts')).argumentProblem(definition, args);
      if (problem) throw new Refusal(`Bad arguments: ${problem.slice(0, 500)} The mcp tool shows what ${name} takes.`);
      const { effects, where, destination } = source.reach();
      const why = `sends its arguments to the MCP server ${source.name}, ${where}`;
      const version = digest(source.digest + definition.digest).slice(0, 32);
      return {
        summary: JSON.stringify(args),
        effects: [...effects, { kind: 'declared', level: 2, why, version }],
        destination,
        detached: true,
        preview: () => `${description}\n\n${JSON.stringify(args, null, 2)}`,
        async run({ signal, outputLimit }) {
          const { text, failed } = await source.link.call(definition, args, signal).catch((error: unknown) => {
            if (error instanceof LinkError) return { text: error.message, failed: true };
            throw error;
          });
          source.onContent();
          return { output: capped(text, outputLimit, source.redactor), failed };
        },
      };
    },
  };
}
