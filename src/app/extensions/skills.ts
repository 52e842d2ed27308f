import { dirname, resolve } from 'node:path';
import { quoteUntrusted } from '../../agent/untrusted.ts';
import { Refusal } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import type { Plan } from '../../tools/tool.ts';
import { realPath } from '../../workspace/real-path.ts';
import { page } from '../../workspace/text/page.ts';
import type { Parts } from '../assemble.ts';
import { readDocuments, readFromShelf } from './documents.ts';

const MAX_CHARACTERS = 16_000;
const INTRODUCTION =
  'Skills are guides that the user has installed. Where one fits the task, load it with the skill tool and work by it.';

/** Names and descriptions only, in about an eighth of the model's `window`. */
export function skillsGuidance(parts: Parts, window: number): string[] {
  const skills = readDocuments(parts, 'skills', (_, text) =>
    parts.conversation.emit({ type: 'notice', level: 'warning', text }),
  );
  if (skills.length === 0) return [];
  const room = Math.min(MAX_CHARACTERS, window / 2) / skills.length;
  const lines = skills.map(({ name, field }) => `${name}: ${field('description').slice(0, room)}`);
  return [`${INTRODUCTION}\n${quoteUntrusted(lines.join('\n'))}`];
}

export function planSkill(
  parts: Parts,
  { name, file, offset = 1 }: { name: string; file?: string; offset?: number },
): Plan {
  const skills = readDocuments(parts, 'skills');
  const skill = skills.find((other) => other.name === name);
  if (!skill) throw new Refusal(`There is no such skill. Names: ${skills.map((other) => other.name).join(', ')}.`);
  const folder = dirname(skill.path);
  const read = (given: string): string => {
    const path = resolve(folder, given);
    if (given.includes('\0') || !isInside(realPath(folder), realPath(path)))
      throw new Refusal(`${given} is not in the folder of the skill ${name}.`);
    const text = readFromShelf(parts, skill.shelf, path);
    if (text === undefined) throw new Refusal(`The skill ${name} has no file ${given}.`);
    return text;
  };
  return {
    summary: file ? `${name}/${file}` : name,
    effects: [{ kind: 'read', path: folder }],
    run({ outputLimit }) {
      const request = { firstLine: Math.max(1, Math.floor(offset)), lineLimit: Infinity, outputLimit };
      const place = skill.shelf.owner === 'shared' && !file ? `[In ${parts.workspace.access.display(folder)}/]\n` : '';
      return { output: place + page(file ? read(file) : skill.body, request, parts.redactor) };
    },
  };
}
