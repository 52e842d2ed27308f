import { distance } from 'fastest-levenshtein';
import { Refusal } from '../base/errors.ts';
import type { ToolCall } from '../protocol/messages.ts';
import type { Tool } from '../tools/tool.ts';

/** What other agents call the same tools and arguments. Models that were trained on those slip back into them. */
const TOOL_NAMES: Record<string, string> = {
  read: 'readfile view viewfile cat open openfile ls listdir listfiles listdirectory',
  write: 'writefile create createfile writetofile',
  edit: 'editfile replace strreplace replaceinfile searchreplace',
  search: 'grep rg glob find findfiles searchfiles grepsearch',
  bash: 'shell sh run exec execute terminal runshellcommand executecommand execcommand executebash',
};

const ARGUMENT_NAMES: Record<string, string> = {
  path: 'file filepath filename targetfile absolutepath dir directory folder',
  content: 'contents text filetext',
  old: 'oldstring oldstr oldtext search',
  new: 'newstring newstr newtext replace replacement',
  all: 'replaceall',
  offset: 'start startline',
  pattern: 'query regex',
  glob: 'include filepattern',
  command: 'cmd script',
  background: 'runinbackground isbackground',
};

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

/** The one of `known` that `typed` can only mean, if there is one. */
function meant(typed: string, known: readonly string[], aliases: Record<string, string>): string | undefined {
  if (known.includes(typed)) return typed;
  const word = plain(typed.slice(0, 200));
  const tests = [
    (name: string): boolean => plain(name) === word,
    (name: string): boolean => Object.hasOwn(aliases, name) && (aliases[name]?.split(' ').includes(word) ?? false),
    (name: string): boolean => name.length > 3 && distance(plain(name), word) === 1,
  ];
  const matches = tests.map((test) => known.filter(test)).find((found) => found.length > 0);
  return matches?.length === 1 ? matches[0] : undefined;
}

export function toolNameMeant(typed: string, known: readonly string[]): string | undefined {
  return meant(
    known.includes(typed) ? typed : typed.trim().replace(/^(?:functions?|tools?)[.:]|<\|.*/g, ''),
    known,
    TOOL_NAMES,
  );
}

export async function toolMeant(
  given: ToolCall,
  offered: readonly Tool[],
  signal: AbortSignal,
): Promise<{ call: ToolCall; tool: Tool }> {
  const names = offered.map(({ name }) => name);
  const call = { ...given, name: toolNameMeant(given.name, names) ?? given.name };
  for (const way of offered) {
    const found = way.standsFor && (await way.standsFor(call.name === way.name ? call : given, signal));
    if (found) return found;
  }
  const tool = offered.find(({ name }) => name === call.name);
  if (!tool) throw new Refusal(`There is no tool ${call.name}. Use one of: ${names.join(', ')}.`);
  return { call, tool };
}

export function argumentNameMeant(typed: string, known: readonly string[]): string | undefined {
  return meant(typed, known, ARGUMENT_NAMES);
}
