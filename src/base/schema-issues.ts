import type { core } from 'zod/mini';
import { nearestName } from './nearest-name.ts';

const KINDS: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
};

/** The keys that `schema` allows at `path`. */
export function keysAt(schema: core.$ZodType, path: readonly PropertyKey[]): string[] {
  const def = (schema as core.$ZodTypes)._zod.def;
  const [key, ...rest] = path;
  if (def.type === 'optional') return keysAt(def.innerType, path);
  if (def.type === 'record') return key === undefined ? [] : keysAt(def.valueType, rest);
  if (def.type !== 'object') return [];
  if (key === undefined) return Object.keys(def.shape);
  const inner = def.shape[String(key)];
  return inner ? keysAt(inner, rest) : [];
}

function suggest(typed: unknown, known: readonly string[]): string {
  const nearest = nearestName(String(typed), known);
  return nearest === undefined ? '' : ` Did you mean "${nearest}"?`;
}

/** One sentence or two about a value that does not fit `schema`. Parse with `reportInput`. */
export function describeIssue(schema: core.$ZodType, issue: core.$ZodIssue): string {
  const name = issue.path.join('.') || 'the top level';
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = keysAt(schema, issue.path);
      const advice = suggest(issue.keys[0], known) || ` The keys here are ${known.join(', ')}.`;
      return `unknown key "${[...issue.path, issue.keys[0]].join('.')}".${advice}`;
    }
    case 'invalid_value': {
      const values = issue.values.map(String);
      return `${name} must be one of ${values.join(', ')}.${suggest(issue.input, values)}`;
    }
    case 'invalid_type':
      return issue.input === undefined
        ? `${name} is missing.`
        : `${name} must be ${KINDS[issue.expected] ?? issue.expected}.`;
    case 'too_small':
      return issue.origin === 'array' || issue.origin === 'string'
        ? `${name} must not be empty.`
        : `${name} must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.`;
    case 'too_big':
      return `${name} must be at most ${issue.maximum}.`;
    default:
      return `${name} is not valid.`;
  }
}
