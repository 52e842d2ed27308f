import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import { withoutDefusing } from '../protocol/template-tokens.ts';
import { loadFile } from '../workspace/text/disk.ts';
import { describeEdit, locateEdit } from '../workspace/text/edit-text.ts';
import { withLineFeeds } from '../workspace/text/lines.ts';
import { missingFile } from '../workspace/text/missing-file.ts';
import { splice } from '../workspace/text/splice.ts';
import { asText } from '../workspace/text/text-file.ts';
import type { FileContext } from './file-context.ts';
import { type FileChange, planChange, planRead, resolveTarget, type Target } from './file-plans.ts';
import type { Tool } from './tool.ts';

export interface EditArgs {
  path: string;
  old: string;
  new: string;
  all?: boolean;
}

export function editTool(context: FileContext): Tool<EditArgs> {
  return {
    name: 'edit',
    description: 'Replace exact text in a file. old must be unique unless all',
    schema: z.object({ path: z.string(), old: z.string(), new: z.string(), all: z.optional(z.boolean()) }),
    plan(args) {
      const target = resolveTarget(context, args.path, 'write');
      let change: FileChange;
      try {
        change = prepare(context, target, args);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        // The reason may quote the file or name its neighbours. That is a read, so the gate gets to decide on it.
        return planRead(resolveTarget(context, args.path, 'read'), target.name, () => {
          throw error;
        });
      }
      return planChange(context, target, change);
    },
  };
}

function prepare({ access, redactor, maxFileSize }: FileContext, { path, name }: Target, args: EditArgs): FileChange {
  if (args.old === '') throw new Refusal('`old` is empty. Give the text to replace, or use write for a whole file.');
  const stored = loadFile(path, name, maxFileSize);
  if (!stored) throw missingFile(access, path);
  const before = asText(stored.bytes);
  if (!before) throw new Refusal(`${name} is a binary file, which edit cannot change.`);
  const old = withLineFeeds(withoutDefusing(args.old, before.text));
  const next = withLineFeeds(withoutDefusing(args.new, before.text));
  if (old === next) throw new Refusal('`old` and `new` are the same. Put the changed text in `new`.');
  const places = locateEdit(before.text, { name, old, next, all: args.all ?? false, maxFileSize }, redactor);
  const bytes = splice(before, places);
  if (bytes.equals(stored.bytes)) throw new Refusal(`That would leave ${name} as it is. Read it to see what it holds.`);
  const done = `Edited ${name}${places.length > 1 ? ` in ${places.length} places` : ''}.`;
  return {
    stored,
    before,
    bytes,
    report: (after) => (after ? `${done} ${describeEdit(before.text, after.text, places[0], redactor)}` : done),
  };
}
