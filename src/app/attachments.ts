import * as z from 'zod/mini';
import { quoteUntrusted } from '../agent/untrusted.ts';
import type { Tool } from '../tools/tool.ts';
import { page } from '../workspace/text/page.ts';
import type { Parts } from './assemble.ts';
import { callOwnTool } from './own-call.ts';

/** A path, or one with what the client has of the file, such as a selection. */
export type Attachment = string | { path: string; text: string };

/** It is a `read` through the gate, so a client cannot bring in a file that the model could not read. */
export async function attach(parts: Parts, file: Attachment, signal: AbortSignal): Promise<void> {
  const { gate, conversation } = parts;
  const [path, tool] =
    typeof file === 'string'
      ? [file, gate.tools.find(({ name }) => name === 'read')]
      : [file.path, excerptTool(parts, file.text)];
  if (!tool) return;
  const { output } = await callOwnTool(gate, tool, { path }, signal);
  conversation.emit({
    type: 'message',
    from: 'harness',
    text: `The user attached ${path}:\n${quoteUntrusted(output)}`,
  });
}

function excerptTool({ workspace: { access }, redactor }: Parts, text: string): Tool<{ path: string }> {
  return {
    name: 'read',
    description: '',
    schema: z.object({ path: z.string() }),
    plan(args) {
      const path = access.resolve(args.path, 'read');
      return {
        summary: access.display(path),
        effects: [{ kind: 'read', path }],
        run: ({ outputLimit }) => ({
          output: text && page(text, { firstLine: 1, lineLimit: Infinity, outputLimit }, redactor),
        }),
      };
    },
  };
}
