import { UsageError } from '../../base/errors.ts';
import type { Parts } from '../assemble.ts';
import { readDocuments } from './documents.ts';

/** A prompt that the user has saved, and calls up as `/name arguments`. */
export interface UserCommand {
  name: string;
  description: string;
  /** What to type after the name. */
  hint: string;
  promptFor(words: string): string;
}

const PLACEHOLDER = /\$(ARGUMENTS|[1-9])(?!\w)/g;
const WORD = /"([^"]*)"|'([^']*)'|(\S+)/g;
const MAX_DESCRIPTION = 100;

export async function listCommands(parts: Parts): Promise<UserCommand[]> {
  await parts.workspace.survey();
  return readDocuments(parts, 'commands').map(({ name, body, field }) => ({
    name,
    description: field('description') || (body.split('\n', 1)[0] ?? '').trim().slice(0, MAX_DESCRIPTION),
    hint: field('argument-hint'),
    promptFor: (words) => filledIn(body, words),
  }));
}

/** The prompt that `/name arguments` stands for. Any other text, such as `/tmp is full`, stays as it is. */
export async function expandCommand(parts: Parts, prompt: string): Promise<string> {
  const [, name, rest = ''] = /^\/([\w-]+)(?:\s+([\s\S]*))?$/.exec(prompt.trim()) ?? [];
  if (name === undefined) return prompt;
  await parts.workspace.survey();
  const command = readDocuments(parts, 'commands', (broken, problem) => {
    if (broken === name) throw new UsageError(problem);
  }).find((other) => other.name === name);
  return command ? filledIn(command.body, rest) : prompt;
}

function filledIn(body: string, rest: string): string {
  if (body.search(PLACEHOLDER) < 0) return `${body}\n\n${rest}`.trim();
  const words = [...rest.matchAll(WORD)].map((match) => match[1] ?? match[2] ?? match[3]);
  return body.replace(PLACEHOLDER, (_, key: string) => (key === 'ARGUMENTS' ? rest : (words[Number(key) - 1] ?? '')));
}
