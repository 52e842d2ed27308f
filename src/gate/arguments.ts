import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import { describeIssue, keysAt } from '../base/schema-issues.ts';
import { isPlainObject } from '../config/loosening.ts';
import type { ToolSpec } from '../protocol/messages.ts';
import type { Tool } from '../tools/tool.ts';
import { argumentNameMeant } from './near-miss.ts';

/** A model's remarks on its own call, which change nothing. */
const REMARKS = ['description', 'explanation', 'reason', 'justification'];

/** A call's arguments, checked against its tool's schema. Slips with only one possible meaning are mended. */
export function parseArguments<Args>(tool: Tool<Args>, json: string): Args {
  const known = keysAt(tool.schema, []);
  const refusal = (problem: string): Refusal =>
    new Refusal(`Bad arguments: ${problem} ${tool.name} takes: ${known.join(', ') || 'nothing'}.`);
  const decoded = parseJson(json.trim() || '{}');
  // Some servers encode the arguments twice.
  const given = typeof decoded === 'string' ? parseJson(decoded) : decoded;
  if (!isPlainObject(given)) throw refusal('they must be one JSON object.');

  const args: Record<string, unknown> = known.length > 0 ? {} : given;
  for (const [typed, value] of known.length > 0 ? Object.entries(given) : []) {
    const name = argumentNameMeant(typed, known);
    if (value === null || (name === undefined && REMARKS.includes(typed))) continue;
    // To drop an argument such as `cwd` would be to do something other than what was asked.
    if (name === undefined || (name !== typed && name in given)) throw refusal(`there is no argument ${typed}.`);
    args[name] = value;
  }

  let parsed = z.safeParse(tool.schema, args, { reportInput: true });
  if (!parsed.success) {
    for (const issue of parsed.error.issues) {
      const isQuoted = typeof issue.input === 'string' && /^(?:-?\d+(?:\.\d+)?|true|false)$/i.test(issue.input);
      if (isQuoted && issue.path.length === 1)
        args[String(issue.path[0])] = parseJson(String(issue.input).toLowerCase());
    }
    parsed = z.safeParse(tool.schema, args, { reportInput: true });
  }
  if (parsed.success) return parsed.data;
  throw refusal(parsed.error.issues.map((issue) => describeIssue(tool.schema, issue)).join(' '));
}

/** Broken JSON is never mended: to close a string that was cut off would be to write half a file. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal(
      'The arguments are not complete JSON, so nothing was done. If they were cut off, make a smaller call: ' +
        'for instance, write part of the file and add the rest with edit.',
    );
  }
}

/** A tool as a model is told of it. Bounds are checked but not sent: they cost tokens at every request. */
export function specOf({ name, description, schema, parameters: given }: Tool): ToolSpec {
  if (given) return { name, description, parameters: given };
  const { $schema, ...parameters } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      for (const bound of ['minimum', 'maximum', 'exclusiveMinimum', 'minLength', 'maxLength'])
        delete jsonSchema[bound];
    },
  });
  return { name, description, parameters };
}
