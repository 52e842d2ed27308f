import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import { withoutDefusing } from '../protocol/template-tokens.ts';
import { loadFile } from '../workspace/text/disk.ts';
import { countLines, withLineFeeds } from '../workspace/text/lines.ts';
import { splice } from '../workspace/text/splice.ts';
import { asText, type TextFile } from '../workspace/text/text-file.ts';
import type { FileContext } from './file-context.ts';
import { isStale, planChange, resolveTarget } from './file-plans.ts';
import type { Tool } from './tool.ts';

export interface WriteArgs {
  path: string;
  content: string;
}

export function writeTool(context: FileContext): Tool<WriteArgs> {
  return {
    name: 'write',
    description: 'Create or overwrite a file',
    schema: z.object({ path: z.string(), content: z.string() }),
    plan(args) {
      if (args.path.endsWith('/')) throw new Refusal(`${args.path} names a folder. Write a file in it to create it.`);
      const target = resolveTarget(context, args.path, 'write');
      const { path, name } = target;
      const stored = loadFile(path, name, context.maxFileSize);
      if (stored && isStale(context, path, stored.bytes)) {
        throw new Refusal(`${name} has changed since you read it. Read it again, so that the change is not lost.`);
      }
      const before = stored && asText(stored.bytes);
      const content = withoutDefusing(args.content, before?.text);
      const lines = countLines(content);
      return planChange(context, target, {
        stored,
        before,
        bytes: before ? overwrite(before, content) : Buffer.from(content),
        report: () => `${stored ? 'Overwrote' : 'Created'} ${name} (${lines} ${lines === 1 ? 'line' : 'lines'}).`,
      });
    },
  };
}

function overwrite(file: TextFile, content: string): Buffer {
  // The model is never shown a CRLF, so one that it writes into a file without any is meant.
  const text = file.decoded === file.text ? content : withLineFeeds(content);
  return splice(file, [{ start: 0, end: file.text.length, text }]);
}
