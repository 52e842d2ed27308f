import { readFileSync, statSync } from 'node:fs';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import type { core } from 'zod/mini';
import { decodeText } from '../base/decode-text.ts';
import { digest } from '../base/digest.ts';
import { ifExists, messageOf, UsageError } from '../base/errors.ts';
import { describeIssue } from '../base/schema-issues.ts';
import { type ConfigFile, fileSchema } from './schema.ts';

const MAX_BYTES = 1024 * 1024;

export interface LoadedFile {
  path: string;
  values: ConfigFile;
  /** Of the file's bytes: trust is given to exactly these. */
  digest: string;
}

/** Reads and checks one configuration file. `undefined` where there is none. */
export function readConfigFile(path: string): LoadedFile | undefined {
  const stats = ifExists(() => statSync(path));
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > MAX_BYTES) throw new UsageError(`${path} must be a YAML file of at most 1 MB.`);
  const bytes = readFileSync(path);
  return { path, values: parseConfig(decodeText(bytes), path), digest: digest(bytes) };
}

export function parseConfig(saved: string, path: string): ConfigFile {
  // In YAML a lone CR ends a line too. The library reads on, and so would take a whole file for its first comment.
  const text = saved.replace(/\r(?!\n)/g, '\n');
  const lineCounter = new LineCounter();
  // Without `prettyErrors` a message never quotes the line, which may hold a key.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const at = (offset: number): string => `${path}:${lineCounter.linePos(offset).line}`;

  const wrong = (problems: string[]): UsageError => {
    // Text that is copied from a web page has these, and no editor shows them.
    const odd = text.search(/^[ \w.-]*:?\u00a0/m);
    const cause = odd < 0 ? [] : [`${at(odd)}: that line has a no-break space. Type ordinary spaces in its place.`];
    return new UsageError([...cause, ...problems].join('\n'));
  };

  const [error] = document.errors;
  if (error) throw wrong([`${at(error.pos[0])}: not valid YAML: ${error.message}. Correct that line.`]);

  const parsed = fileSchema.safeParse(plainValues(document, path), { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, 10).map((issue) => {
    const keys = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    return `${at(offsetOf(document.contents, keys))}: ${describeIssue(fileSchema, issue)}${adviceOn(issue)}`;
  });
  throw wrong(problems);
}

/** What to type instead, for a value that looks right. */
export function adviceOn(issue: core.$ZodIssue): string {
  if (issue.code === 'custom') return ` ${issue.message}`;
  if (issue.code !== 'invalid_type') return '';
  const { expected, input } = issue;
  if (expected === 'string') return ['number', 'boolean'].includes(typeof input) ? ' Put it in quotes.' : '';
  const isQuoted = typeof input === 'string' && /^(?:\d+(?:\.\d+)?|true|false)$/.test(input);
  return isQuoted && ['int', 'number', 'boolean'].includes(expected) ? ' Write it without quotes.' : '';
}

/** A key with nothing after it, as when all of its lines are commented out, counts as absent. */
function plainValues(document: Document, path: string): unknown {
  try {
    return document.toJS({ reviver: (_key, value) => value ?? undefined }) ?? {};
  } catch (error) {
    throw new UsageError(`${path}: not valid YAML: ${messageOf(error)}.`);
  }
}

function offsetOf(node: unknown, [key, ...rest]: readonly PropertyKey[]): number {
  const own = isNode(node) ? (node.range?.[0] ?? 0) : 0;
  if (key === undefined || !isMap(node)) return own;
  const pair = node.items.find((item) => isScalar(item.key) && String(item.key.value) === key);
  if (!pair) return own;
  return offsetOf(rest.length > 0 ? pair.value : pair.key, rest);
}
