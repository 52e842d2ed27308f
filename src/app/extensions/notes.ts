import { lstatSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { quoteUntrusted } from '../../agent/untrusted.ts';
import { writeAtomically } from '../../base/atomic-write.ts';
import { decodeText } from '../../base/decode-text.ts';
import { digest } from '../../base/digest.ts';
import { attempt, messageOf, Refusal } from '../../base/errors.ts';
import { newerFormat } from '../../base/json-store.ts';
import { withLock } from '../../base/lock-file.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { Plan } from '../../tools/tool.ts';
import { loadFile } from '../../workspace/text/disk.ts';
import type { Parts } from '../assemble.ts';
import type { Environment } from '../environment.ts';

const VERSION = 1;
export const MAX_NOTES = 40;
const MAX_CHARACTERS = 24_000;
const MAX_FILE_BYTES = 256 * 1024;

const stored = z.object({ version: z.number(), notes: z.array(z.string()) });

const projectKey = ({ project }: Environment): string => digest(project.root).slice(0, 16);
const homeFile = (parts: Environment): string => join(parts.home, 'notes', `${projectKey(parts)}.json`);

/** A cloned project's `.bugbuster` may be a link, which must not lead writes elsewhere. */
function notesFile(parts: Environment): string {
  const folder = join(parts.project.root, '.bugbuster', 'notes');
  const [outer, inner] = [dirname(folder), folder].map((path) => attempt(() => lstatSync(path)));
  return outer?.isDirectory() && (inner?.isDirectory() ?? true) ? join(folder, 'notes.json') : homeFile(parts);
}

/** Notes from before the project had a `.bugbuster/` folder carry over. */
export function readNotes(parts: Environment): string[] {
  for (const path of new Set([notesFile(parts), homeFile(parts)])) {
    const file = loadFile(path, path, MAX_FILE_BYTES);
    if (!file) continue;
    const json = attempt(() => JSON.parse(decodeText(file.bytes)));
    if (json?.version > VERSION) throw new Refusal(newerFormat(path).message);
    const { data } = z.safeParse(stored, json);
    if (!data) throw new Refusal(`${path} is damaged. The user can mend or delete it.`);
    return data.notes;
  }
  return [];
}

/** Another conversation in this project could save between a read and a write, and its note would be lost. */
function withNotesLocked<T>(parts: Environment, work: () => T): T {
  return withLock(join(parts.home, `notes-${projectKey(parts)}.lock`), work);
}

export function addNote(parts: Environment, note: string): void {
  withNotesLocked(parts, () => writeNotes(parts, [...readNotes(parts), note]));
}

function writeNotes(parts: Environment, notes: readonly string[]): void {
  const path = notesFile(parts);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  if (path !== homeFile(parts)) writeAtomically(join(dirname(path), '.gitignore'), '*\n');
  const contents = { version: VERSION, project: parts.project.root, notes: parts.redactor.redactAll(notes) };
  writeAtomically(path, `${JSON.stringify(contents, null, 2)}\n`, 0o600);
}

/** The latest notes that fit in about an eighth of the model's `window`. */
export function notesGuidance(parts: Parts, window: number): string[] {
  try {
    const lines = readNotes(parts).map((note, index) => `${index + 1}. ${parts.redactor.redact(note)}`);
    let room = Math.min(MAX_CHARACTERS, window / 2);
    const tooOld = lines.findLastIndex((line) => {
      room -= line.length + 1;
      return room < 0;
    });
    const text = lines.slice(tooOld + 1).join('\n');
    return text ? [`Your notes on this project, which may be out of date:\n${quoteUntrusted(text)}`] : [];
  } catch (error) {
    parts.conversation.emit({ type: 'notice', level: 'warning', text: `No notes are used. ${messageOf(error)}` });
    return [];
  }
}

export function planNote(parts: Parts, { text, replaces }: { text: string; replaces?: number }): Plan {
  const note = parts.redactor.redact(text).replace(/\s+/g, ' ').trim();
  // A note is how a page's words could outlast the conversation that read it.
  const effect: Effect = parts.conversation.transcript.sawOutsideContent
    ? {
        kind: 'declared',
        level: 2,
        why: 'saves a note for later conversations, after outside content entered this one',
      }
    : { kind: 'declared', level: 1, why: 'saves a note for later conversations' };
  return {
    summary: note,
    effects: [effect],
    run: () => withNotesLocked(parts, () => saveNote(parts, note, replaces)),
  };
}

function saveNote(parts: Parts, note: string, replaces: number | undefined): { output: string } {
  const notes = readNotes(parts);
  if (notes.includes(note)) return { output: `That is note ${notes.indexOf(note) + 1} already.` };
  const old = replaces === undefined ? undefined : notes[replaces - 1];
  if (replaces !== undefined && old === undefined) throw new Refusal(`There is no note ${replaces}.`);
  if (replaces === undefined && notes.length >= MAX_NOTES)
    throw new Refusal(`There are ${MAX_NOTES} notes, which is the most. Replace the least useful one.`);
  const number = replaces ?? notes.length + 1;
  notes[number - 1] = note;
  writeNotes(parts, notes);
  return { output: `Saved as note ${number}.${old === undefined ? '' : ` It was: ${old}`}` };
}
