import type { Word, WordPart } from 'unbash';

/** Stands for a part of a word that only running the command would tell. No command can hold this character. */
export const UNKNOWN = '\0';

export const isKnown = (text: string): boolean => !text.includes(UNKNOWN);

export type Variables = ReadonlyMap<string, string>;

const MAX_VARIABLE = 4096;
const MAX_ALTERNATIVES = 64;

/** The arguments that a word becomes, as far as its text shows. Globs stay as they are. */
export function expand(word: Word, variables: Variables): string[] {
  const parts = word.parts ?? [];
  let texts = [word.parts ? '' : word.value];
  for (const part of parts) {
    const listed = part.type === 'BraceExpansion' && /^\{([^{}$`'"\\]*,[^{}$`'"\\]*)\}$/.exec(part.text)?.[1];
    const endings = listed ? listed.split(',') : [textOf(part, variables)];
    const fits = texts.length * endings.length <= MAX_ALTERNATIVES;
    texts = texts.flatMap((text) => (fits ? endings : [UNKNOWN]).map((ending) => text + ending));
  }
  if (/^~(?:\/|$)/.test(word.text)) return texts.map((text) => lookUp('HOME', variables) + text.slice(1));
  const splits = parts.length === 1 && /^(?:Simple|Parameter)Expansion$/.test(parts[0]?.type ?? '');
  return splits ? texts.flatMap((text) => text.match(/\S+/g) ?? []) : texts;
}

function lookUp(name: string, variables: Variables): string {
  const value = variables.get(name);
  return value === undefined || value.length > MAX_VARIABLE ? UNKNOWN : value;
}

function textOf(part: WordPart, variables: Variables): string {
  switch (part.type) {
    case 'Literal':
    case 'Glob':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.map((inner) => textOf(inner, variables)).join('');
    case 'SimpleExpansion':
      return lookUp(part.text.slice(1), variables);
    case 'ParameterExpansion':
      return part.operation || part.prefix || part.index ? UNKNOWN : lookUp(part.parameter, variables);
    case 'CommandExpansion':
      return /^(?:\$\(pwd\)|`pwd`)$/.test(part.text) ? lookUp('PWD', variables) : UNKNOWN;
    default:
      return UNKNOWN;
  }
}
