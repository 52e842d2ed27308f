import { Refusal } from '../../base/errors.ts';
import { REDACTION_MARK, type Redactor, type Span } from '../../secrets/redactor.ts';
import { checkSize } from './disk.ts';
import { commonEnds } from './line-changes.ts';
import { clipLine, countLines, lineNumberAt, nextLineStart, skipLines } from './lines.ts';
import { exactMatches, looseMatches, type TextEdit } from './matches.ts';
import { nearestLines } from './nearest-lines.ts';
import type { Replacement } from './splice.ts';

export interface EditRequest extends TextEdit {
  /** The file, as the model calls it. */
  name: string;
  maxFileSize: number;
}

export const MARK_ADVICE =
  `${REDACTION_MARK} stands for a secret that is hidden from you, and is not in the file. ` +
  'Use edit on the text before or after it, and keep it out of `old` and `new`.';

/** Each costs memory, and a change of that size is better made by a command. */
const MAX_REPLACEMENTS = 100_000;
const STRETCH = 128 * 1024;
const PLACES_SHOWN = 4;
const NEAREST_LINES_SHOWN = 12;
const CHANGED_LINES_SHOWN = 4;
const LINE_WIDTH = 200;

/** Where an edit applies. Throws a `Refusal` that helps the model to try again where that is nowhere, or unclear. */
export function locateEdit(text: string, request: EditRequest, redactor: Redactor): [Replacement, ...Replacement[]] {
  const { name, all, maxFileSize } = request;
  for (const find of [exactMatches, looseMatches]) {
    const places: Replacement[] = [];
    let added = 0;
    for (const place of outsideSecrets(find(text, request), text, redactor)) {
      added += place.text.length;
      // Checked on the way, since many places times a long text could exhaust the memory.
      if (all) checkSize(`The new text of ${name}`, added, maxFileSize);
      if (places.push(place) > (all ? MAX_REPLACEMENTS : PLACES_SHOWN)) break;
    }
    if (places.length > MAX_REPLACEMENTS) {
      throw new Refusal(`\`old\` is in ${name} more than ${MAX_REPLACEMENTS} times. Use a command to replace it.`);
    }
    const [first, ...others] = places;
    if (first && (all || others.length === 0)) return [first, ...others];
    if (first) throw ambiguous(text, name, places, redactor);
  }
  throw missing(redactor.redactLines(text), request);
}

/** Drops matches that start or end inside a secret: whether they succeed would spell it out letter by letter. */
function* outsideSecrets(places: Iterable<Replacement>, text: string, redactor: Redactor): Generator<Replacement> {
  // Secrets are looked for a stretch at a time, and only where there are matches.
  const cursor = (): ((offset: number) => boolean) => {
    let secrets: Span[] = [];
    let index = 0;
    let until = 0;
    return (offset) => {
      if (offset >= until) {
        [index, until] = [0, offset + STRETCH];
        secrets = redactor.spans(text, offset, until);
      }
      while ((secrets[index]?.[1] ?? Infinity) <= offset) index++;
      return (secrets[index]?.[0] ?? Infinity) < offset;
    };
  };
  const [startsInside, endsInside] = [cursor(), cursor()];
  for (const place of places) if (!startsInside(place.start) && !endsInside(place.end)) yield place;
}

function ambiguous(text: string, name: string, places: Replacement[], redactor: Redactor): Refusal {
  const shown = places.slice(0, PLACES_SHOWN).map(({ start }) => {
    return `${lineNumberAt(text, start)}:${excerpt(text, start, 1, redactor)}`;
  });
  const count = places.length > PLACES_SHOWN ? `more than ${PLACES_SHOWN}` : places.length;
  return new Refusal(
    `\`old\` is in ${name} ${count} times. Add a neighbouring line to make it unique, or set \`all\`.\n${shown.join('\n')}`,
  );
}

/** Works on redacted text alone, so that the hint cannot depend on a secret. */
function missing(redacted: string, { name, old, next }: EditRequest): Refusal {
  if (old.includes(REDACTION_MARK)) return new Refusal(MARK_ADVICE);
  const isDone = next.trim().length >= 12 && !old.includes(next) && redacted.includes(next);
  const problem = `\`old\` is not in ${name}${isDone ? ', but `new` already is' : ''}.`;
  const lines = redacted.split('\n');
  const range = nearestLines(lines, old, NEAREST_LINES_SHOWN);
  if (!range) return new Refusal(`${problem} Read the file, and copy \`old\` from it exactly.`);
  const shown = lines.slice(...range).map((line) => clipLine(line, LINE_WIDTH));
  return new Refusal(`${problem} Copy it exactly. Nearest, from line ${range[0] + 1}:\n${shown.join('\n').trimEnd()}`);
}

/** A few of the changed lines as they now are. `before` and `after` are the whole text. */
export function describeEdit(before: string, after: string, first: Replacement, redactor: Redactor): string {
  const [head, tail] = commonEnds(before.slice(first.start, first.end), first.text);
  const start = Math.min(first.start + head, after.length - 1);
  if (start < 0) return 'It is now empty.';
  const changed = Math.max(1, countLines(first.text.slice(head, first.text.length - tail)));
  const lines = excerpt(after, start, Math.min(changed, CHANGED_LINES_SHOWN), redactor);
  const place = `${changed > 1 ? 'From line' : 'Line'} ${lineNumberAt(after, start)}`;
  return `${place} now:\n${lines}${changed > CHANGED_LINES_SHOWN ? '\n…' : ''}`;
}

/** `count` redacted lines, from the one that holds `offset`. A long first line is shown around that place. */
function excerpt(text: string, offset: number, count: number, redactor: Redactor): string {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const end = skipLines(text, nextLineStart(text, offset), count - 1);
  const focus = offset - start < LINE_WIDTH / 2 ? 0 : redactor.redactLines(text, start, offset).length;
  const lines = redactor.redactLines(text, start, end).split('\n', count);
  return lines.map((line, index) => clipLine(line, LINE_WIDTH, index === 0 ? focus : 0)).join('\n');
}
