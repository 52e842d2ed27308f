import { fileURLToPath } from 'node:url';
import * as z from 'zod/mini';
import { attempt } from '../../base/errors.ts';

/** Lines count from 1, as people and the file tools count them. */
export interface Problem {
  line: number;
  message: string;
}

export interface Spot {
  path: string;
  line: number;
  /** For a symbol: its kind and name. */
  label?: string;
}

const ERROR = 1;
const MAX_DEPTH = 32;
const KINDS = `file module namespace package class method property field constructor enum interface function variable
constant string number boolean array object key null member struct event operator type`.split(/\s/);
/** What is declared inside these is local. */
const HAS_LOCALS = ['method', 'constructor', 'function', 'variable', 'constant'];

const lineFrom = (first: number) => z.object({ line: z.int().check(z.gte(first)) });
const range = z.object({ start: lineFrom(0) });
const location = z.object({ uri: z.string(), range: z.optional(range) });
const diagnostic = z.object({ range, message: z.string(), severity: z.optional(z.number()) });
const tsDiagnostic = z.object({ start: lineFrom(1), text: z.string(), category: z.string() });
const symbol = z.object({
  name: z.string(),
  kind: z.number(),
  location: z.optional(location),
  selectionRange: z.optional(range),
  children: z.optional(z.unknown()),
});

/** A server runs a project's code, so what it sends is checked, and what does not fit is passed over. */
function itemsOf<Item>(schema: z.ZodMiniType<Item>, reply: unknown): Item[] {
  return [reply].flat().flatMap((item) => schema.safeParse(item).data ?? []);
}

export const pathOf = (uri: unknown): string | undefined => attempt(() => fileURLToPath(String(uri)));

export function problemsIn(reply: unknown): Problem[] {
  return itemsOf(diagnostic, reply)
    .filter(({ severity = ERROR }) => severity === ERROR)
    .map(({ range, message }) => ({ line: range.start.line + 1, message }));
}

export function tsserverProblemsIn(reply: unknown): Problem[] {
  return itemsOf(tsDiagnostic, reply)
    .filter(({ category }) => category === 'error')
    .map(({ start, text }) => ({ line: start.line, message: text }));
}

export function spotsIn(reply: unknown): Spot[] {
  return itemsOf(location, reply).flatMap(({ uri, range }) => {
    const path = pathOf(uri);
    return path === undefined ? [] : [{ path, line: (range?.start.line ?? 0) + 1 }];
  });
}

/** `file` is the document that was asked about, if one was. */
export function symbolsIn(reply: unknown, file = '', outer: readonly string[] = []): Spot[] {
  return itemsOf(symbol, reply).flatMap(({ name, kind, location, selectionRange, children }) => {
    const word = KINDS[kind - 1] ?? 'symbol';
    const [spot = { path: file, line: (selectionRange?.start.line ?? 0) + 1 }] = spotsIn(location);
    const names = [...outer, name];
    const inner = HAS_LOCALS.includes(word) || names.length >= MAX_DEPTH ? [] : symbolsIn(children, file, names);
    return [{ ...spot, label: `${word} ${names.join('.')}` }, ...inner];
  });
}

/** Those of `after` that `before` did not have. An edit moves lines, so a problem is known by its line's text. */
export function newProblems(before: [string, Problem[]], after: [string, Problem[]]): Problem[] {
  const described = ([text, problems]: [string, Problem[]]): (Problem & { source?: string })[] => {
    const lines = text.split('\n');
    return problems.map((problem) => ({ ...problem, source: lines[problem.line - 1]?.trim() }));
  };
  const old = described(before);
  const isOld = (problem: (typeof old)[number], exactly: boolean): boolean => {
    const at = old.findIndex(
      ({ message, source }) => message === problem.message && (!exactly || source === problem.source),
    );
    return at >= 0 && old.splice(at, 1).length > 0;
  };
  return described(after)
    .filter((problem) => !isOld(problem, true))
    .filter((problem) => !isOld(problem, false));
}
