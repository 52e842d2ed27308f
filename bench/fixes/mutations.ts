/** One small change to a source file's text. */
export interface Mutation {
  at: number;
  old: string;
  replacement: string;
}

/** The slips that people make: a boundary, a negation, an operator, a constant. */
const SLIPS: readonly [RegExp, string][] = [
  [/(?<= )<(?= )/g, '<='],
  [/(?<= )<=(?= )/g, '<'],
  [/(?<= )>(?= )/g, '>='],
  [/(?<= )>=(?= )/g, '>'],
  [/(?<= )=(?===? )/g, '!'],
  [/(?<= )!(?===? )/g, '='],
  [/(?<= )\+(?==? )/g, '-'],
  [/(?<=\S )-(?==? )/g, '+'],
  [/&&/g, '||'],
  [/\|\|/g, '&&'],
  [/\band\b/g, 'or'],
  [/\bor\b/g, 'and'],
  [/\bnot /g, ''],
  [/(?<=[( ])!(?=[\w(])/g, ''],
  [/ [+-] 1\b(?!\.)/g, ''],
  [/(?<![\w.])0(?![\w.])/g, '1'],
  [/(?<![\w.])1(?![\w.])/g, '0'],
  [/\btrue\b/g, 'false'],
  [/\bfalse\b/g, 'true'],
  [/\bTrue\b/g, 'False'],
  [/\bFalse\b/g, 'True'],
  [/\bmin(?=\()/g, 'max'],
  [/\bmax(?=\()/g, 'min'],
];

const STRING = /(["'])(?:\\.|(?!\1)[^\\\n])*\1/.source;
const PYTHON_PROSE = new RegExp(`"""[^]*?"""|'''[^]*?'''|#.*|${STRING}`, 'g');
const SCRIPT_PROSE = new RegExp(`/\\*[^]*?\\*/|//.*|\`[^\`]*\`|${STRING}`, 'g');

export const MUTABLE_FILE = /\.(?:py|[cm]?js)$/;

/** Every slip that fits a Python or JavaScript file, outside its comments and strings. */
export function mutationsOf(file: string, text: string): Mutation[] {
  const code = text.replace(file.endsWith('.py') ? PYTHON_PROSE : SCRIPT_PROSE, (prose) => '_'.repeat(prose.length));
  return SLIPS.flatMap(([pattern, replacement]) =>
    [...code.matchAll(pattern)].map((match) => ({ at: match.index, old: match[0], replacement })),
  );
}

export function mutated(text: string, { at, old, replacement }: Mutation): string {
  return text.slice(0, at) + replacement + text.slice(at + old.length);
}
