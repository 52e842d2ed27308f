import { relative } from 'node:path';
import { Refusal } from '../base/errors.ts';
import { countMarks } from '../secrets/redactor.ts';
import { checkSize, checkWritable, fingerprint, loadFile, type StoredFile, saveFile } from '../workspace/text/disk.ts';
import { MARK_ADVICE } from '../workspace/text/edit-text.ts';
import { asText, type TextFile } from '../workspace/text/text-file.ts';
import { changedPart, unifiedDiff } from '../workspace/text/unified-diff.ts';
import type { FileContext } from './file-context.ts';
import type { Permit, Plan, ToolResult } from './tool.ts';

/** A diff goes into events and the saved conversation, so a larger one is only named. */
const MAX_DIFF_LENGTH = 256 * 1024;

/** A path that a call may use. */
export interface Target {
  path: string;
  /** As the model should see it. */
  name: string;
  /** Throws where the path has come to lead elsewhere, as it may while a person is being asked. */
  confirm(): void;
}

export interface FileChange {
  /** The file as it was when the call was planned. */
  stored: StoredFile | undefined;
  /** `undefined` for a new or binary file. */
  before: TextFile | undefined;
  bytes: Buffer;
  report(after: TextFile | undefined): string;
}

export function resolveTarget({ access }: FileContext, given: string, use: 'read' | 'write'): Target {
  const path = access.resolve(given, use);
  const name = access.display(path);
  const confirm = (): void => {
    if (access.resolve(given, use) !== path) throw changedMeanwhile(name);
  };
  return { path, name, confirm };
}

export function planRead(target: Target, summary: string, run: Plan['run']): Plan {
  return {
    summary,
    effects: [{ kind: 'read', path: target.path }],
    run: (permit: Permit) => {
      target.confirm();
      return run(permit);
    },
  };
}

/** The plan to give a file new contents, with the checks that every such change needs. */
export function planChange(context: FileContext, target: Target, { stored, before, bytes, report }: FileChange): Plan {
  const { path, name } = target;
  if (stored) checkWritable(path, name, stored.stats);
  checkSize(`The new ${name}`, bytes.length, context.maxFileSize);
  const after = asText(bytes);
  if (countMarks(after?.text ?? bytes.toString()) > countMarks(before?.text ?? '')) throw new Refusal(MARK_ADVICE);
  const inProject = relative(context.access.bounds.root, path);
  const preview = (): string => {
    // Redacted before it is cut into hunks, which could show the middle of a key without the header that marks it.
    const shown = (file: TextFile | undefined, start?: number, end?: number): Buffer | undefined =>
      file && Buffer.from(context.redactor.redactLines(file.decoded, start, end));
    if (!before || !after) return unifiedDiff(inProject, shown(before) ?? stored?.bytes, shown(after) ?? bytes);
    const { start, tail, lines } = changedPart(before.decoded, after.decoded);
    const [from, to] = [before, after].map((file) => shown(file, start, file.decoded.length - tail));
    return unifiedDiff(inProject, from, to, lines);
  };
  const run = (): ToolResult => {
    target.confirm();
    const current = loadFile(path, name, context.maxFileSize);
    if (current && stored ? !current.bytes.equals(stored.bytes) : current !== stored) throw changedMeanwhile(name);
    if (current) checkWritable(path, name, current.stats);
    // An edit does not show the model what else has changed, so it must not clear the way for an overwrite.
    const wasCurrent = !current || !isStale(context, path, current.bytes);
    if (!current?.bytes.equals(bytes)) saveFile(path, name, bytes, current?.stats);
    if (wasCurrent) context.seen.set(path, fingerprint(bytes));
    const diff = preview();
    return {
      output: report(after),
      diff: diff.length > MAX_DIFF_LENGTH ? `${inProject}: too large a diff to show\n` : diff,
    };
  };
  const followUp: Plan['followUp'] = async (permit) =>
    after && context.checkChange?.(path, before?.text, after.text, permit);
  return { summary: name, effects: [{ kind: 'write', path }], preview, run, followUp };
}

/** Whether the model last saw something else at `path`. */
export function isStale({ seen }: FileContext, path: string, bytes: Buffer): boolean {
  const known = seen.get(path);
  return known !== undefined && known !== fingerprint(bytes);
}

function changedMeanwhile(name: string): Refusal {
  return new Refusal(`${name} changed while this call was waiting, so nothing was done. Read it again first.`);
}
