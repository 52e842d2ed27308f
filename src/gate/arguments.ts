import * as z from 'zod/mini';
import { Refusal } from '../base/errors.ts';
import { describeIssue, keysAt } from '../base/schema-issues.ts';
import type { ToolSpec } from '../protocol/messages.ts';
import type { Tool } from '../tools/tool.ts';

/** A call's arguments, checked against its tool's schema. */
export function parseArguments<Args>(tool: Tool<Args>, json: string): Args {
  let value: unknown;
  try {
    value = JSON.parse(json.trim() || '{}');
  } catch {
    throw new Refusal(
      'The arguments are not complete JSON, so nothing was done. If they were cut off, make a smaller call: ' +
        'for instance, write part of the file and add the rest with edit.',
    );
  }
  const parsed = z.safeParse(tool.schema, value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => describeIssue(tool.schema, issue)).join(' ');
  throw new Refusal(`Bad arguments: ${problems} ${tool.name} takes: ${keysAt(tool.schema, []).join(', ')}.`);
}

/** A tool as a model is told of it. Bounds are checked but not sent: they cost tokens at every request. */
export function specOf({ name, description, schema }: Tool): ToolSpec {
  const { $schema, ...parameters } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      for (const bound of ['minimum', 'maximum', 'exclusiveMinimum', 'minLength', 'maxLength'])
        delete jsonSchema[bound];
    },
  });
  return { name, description, parameters };
}
