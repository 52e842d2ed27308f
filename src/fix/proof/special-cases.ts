import type { FileChange } from '../tree.ts';
import { withoutInlineTests } from './inline-tests.ts';
import { literalsIn, type Skeleton, skeletonOf } from './literals.ts';

/** A branch that gives a constant where something equals a literal. */
export interface SpecialCase {
  file: string;
  /** What is compared. All the arms of a `switch` or a `match` have the same. */
  subject: string;
  inputs: string[];
  results: string[];
}

type Comparison = Pick<SpecialCase, 'subject' | 'inputs'>;

const MAX_LINE = 400;
/** The base cases, edges and wrap-arounds of honest code are made of these. */
const isTelling = (literal: string): boolean => !['', '0', '1', '2'].includes(literal.trim());

const VALUE = /-?§\d+|[[(]-?§\d+(?:, ?-?§\d+)*,?[\])]/.source;
const OPERAND = /[\p{IDS}_$][\p{IDC}$.]*(?:\([^()]*\)|\[[^[\]]*\])?|\([\p{IDC}, ]+\)/u.source;
/** `n % 10 === 3` and `typeof n === 'string'` each hold for many inputs. */
const ALONE = /(?<![\p{IDC}$.§]|[-+*/%^] ?|[^&]& ?|typeof )/u.source;
const COMPARISONS = [
  `${ALONE}(?<subject>${OPERAND})(?: ?===? ?|\\.equals\\()(?<value>${VALUE})`,
  `${ALONE}(?<value>${VALUE})(?: ?===? ?|\\.equals\\()(?<subject>${OPERAND})`,
  `(?:\\bcase |^)(?<value>${VALUE})(?= ?[-=]>)|\\bcase (?<arm>${VALUE}) ?:`,
].map((source) => new RegExp(source, 'gu'));

/** Each gives what a branch on the first of some lines comes to. */
const RESULTS = [
  /^[^\n]*?\b(?:if|elif|case)\b[^\n;]*?\n?(?:\breturn\b|[\p{IDC}$] =(?!=))([^\n;]+)/u,
  /^[^\n]*?\bif [^\n{]*\{\s?([^\n;{}]+)\s?\}\s?else\b/,
  /^[^\n?]*\s?\? ?([^\n?:]+)\s?:/,
  /^(?:return|[^\n=]+=) ([^\n]+?) if [^\n]+ else\b/,
  /^(?:case )?[^\n=]+[-=]> ([^\n;]+)/,
];
/** What may stand around the literals of a constant. */
const WRAPPING =
  /§\d+|(?<![\p{IDC}])\p{IDC}+ ?:(?!:)|\b(?:Ok|Some|nil|String::from)\b|\.(?:to_string|to_owned|into)\b/gu;

function comparisonsIn(line: string, skeleton: Skeleton): Comparison[] {
  if (line.length > MAX_LINE || !line.includes('§')) return [];
  return COMPARISONS.flatMap((pattern) => [...line.matchAll(pattern)]).map(({ groups = {} }) => ({
    subject: groups.subject?.replace(/§\d+/g, '§') ?? 'case',
    inputs: literalsIn(groups.value ?? groups.arm ?? '', skeleton),
  }));
}

function constantAfter(at: number, skeleton: Skeleton): string[] {
  const code = skeleton.lines.slice(at, at + 3).map((line) => line.slice(0, MAX_LINE));
  const results = RESULTS.flatMap((pattern) => pattern.exec(code.join('\n'))?.[1] ?? []);
  const constant = results.find((result) => /^[-[\](){},: ]*$/.test(result.replace(WRAPPING, '')));
  return literalsIn(constant ?? '', skeleton).filter(isTelling);
}

/** What a file already tells apart by value. One more branch on such a subject is one more row of a table. */
function tablesIn(skeleton: Skeleton): Set<string> {
  const [seen, tables] = [new Set<string>(), new Set<string>()];
  for (const { subject, inputs } of skeleton.lines.flatMap((line) => comparisonsIn(line, skeleton))) {
    if (seen.has(subject) || inputs.some(isTelling)) tables.add(subject);
    seen.add(subject);
  }
  return tables;
}

/** The special cases that some changes add, each with a value that those files did not hold before. */
export function addedSpecialCases(changes: readonly Pick<FileChange, 'name' | 'before' | 'after'>[]): SpecialCase[] {
  const code = (name: string, text = ''): Skeleton => skeletonOf(name, withoutInlineTests(name, text));
  const files = changes.map(({ name, before, after }) => ({
    name,
    old: code(name, before()),
    now: code(name, after()),
  }));
  const known = new Set(files.flatMap(({ old }) => old.literals));
  return files.flatMap(({ name: file, old, now }) => {
    const tables = tablesIn(old);
    return now.lines.flatMap((line, at) => {
      const comparisons = comparisonsIn(line, now).filter(({ subject }) => !tables.has(subject));
      const results = comparisons.length > 0 ? constantAfter(at, now) : [];
      return comparisons.flatMap(({ subject, inputs: all }) => {
        const inputs = all.filter(isTelling);
        if (inputs.length === 0 || results.every((result) => inputs.includes(result))) return [];
        // A word that the source knows is one of its own modes or kinds. A number may be there by chance.
        const mayBeNew = inputs.some((input) => /^[\d.]+$/.test(input)) ? [...inputs, ...results] : inputs;
        return mayBeNew.some((literal) => !known.has(literal)) ? [{ file, subject, inputs, results }] : [];
      });
    });
  });
}

/** A rule that the user has spelled out, input and result, is no way round the tests. */
export function isAskedFor({ inputs, results }: SpecialCase, description: string): boolean {
  const words = (text: string): string =>
    ` ${
      text
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu)
        ?.join(' ') ?? text
    } `;
  return [...inputs, ...results].every((literal) => words(description).includes(words(literal)));
}

/** Why some special cases only repeat what the failing tests ask for, if they do. */
export function hardCoding(added: readonly SpecialCase[], tests: { name: string; text: string }[]): string | undefined {
  const tested = new Set(tests.flatMap(({ name, text }) => skeletonOf(name, text).literals));
  const isTested = (literals: string[]): boolean => literals.every((literal) => tested.has(literal));
  // Rows for inputs that no test names are not there for the tests' sake.
  const general = new Set(added.flatMap(({ subject, inputs }) => (isTested(inputs) ? [] : [subject])));
  const copied = added.find(({ subject, results }) => !general.has(subject) && isTested(results));
  return (
    copied &&
    `The change to ${copied.file} hard-codes a failing test's values: it gives ${copied.results.join(', ')} for ` +
      `${copied.inputs.join(', ')}. Mend the rule that computes the result, so that other inputs are right too.`
  );
}
