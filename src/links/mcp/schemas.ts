import { isPlainObject } from '../../config/loosening.ts';

type Schema = Record<string, unknown>;

/** Why a schema cannot be put in a form that providers take. */
export class Unadaptable extends Error {}

const MAX_NODES = 1000;
const MAX_DEPTH = 16;
const MAX_LENGTH = 32_000;
const MAX_DESCRIPTION = 1000;
const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

/**
 * A tool's input schema as one plain object schema, with no reference and no choice at its top. The result accepts
 * all that the original does: what is left out, such as a `pattern` that could take for ever to match, is the server's
 * to check.
 */
export function adaptSchema(root: unknown): Schema {
  if (!isPlainObject(root)) throw new Unadaptable('it has no input schema');
  let nodes = 0;

  const adapt = (node: unknown, within: readonly unknown[]): Schema => {
    if (!isPlainObject(node)) return {};
    if (++nodes > MAX_NODES) throw new Unadaptable('its schema is too large');
    // Recursion ends in a value of the right type, with anything in it.
    if (within.includes(node) || within.length > MAX_DEPTH) return ownKeywords({ type: node.type });
    const inner = (child: unknown): Schema => adapt(child, [...within, node]);
    const schema = ownKeywords(node);
    if (isPlainObject(node.properties))
      schema.properties = Object.fromEntries(Object.entries(node.properties).map(([key, part]) => [key, inner(part)]));
    if (isPlainObject(node.additionalProperties) && !node.patternProperties)
      schema.additionalProperties = inner(node.additionalProperties);
    // OpenAI refuses an array that does not say what it holds.
    if ([node.type].flat().includes('array')) schema.items = node.prefixItems ? {} : inner(node.items);
    const choices = node.anyOf ?? node.oneOf;
    if (Array.isArray(choices) && choices.length > 0) schema.anyOf = choices.map(inner);
    const parts = [
      ...(typeof node.$ref === 'string' ? [lookUp(root, node.$ref)] : []),
      ...(Array.isArray(node.allOf) ? node.allOf : []),
    ];
    return [...parts.map(inner), schema].reduce(both);
  };

  const schema = withoutChoice(adapt(root, []));
  if (![schema.type ?? 'object'].flat().includes('object')) throw new Unadaptable('its input is not an object');
  const { enum: _values, ...rest } = schema;
  const adapted = { properties: {}, ...rest, type: 'object' };
  if (JSON.stringify(adapted).length > MAX_LENGTH) throw new Unadaptable('its schema is too large');
  return adapted;
}

function ownKeywords(node: Schema): Schema {
  const schema: Schema = {};
  const types = [node.type, ...(node.nullable === true ? ['null'] : [])].flat();
  if (types.every((type) => TYPES.includes(type))) schema.type = types.length === 1 ? types[0] : [...new Set(types)];
  if (typeof node.description === 'string') schema.description = node.description.slice(0, MAX_DESCRIPTION);
  if ('const' in node) schema.enum = [node.const];
  else if (Array.isArray(node.enum)) schema.enum = node.enum;
  if (Array.isArray(node.required)) schema.required = node.required.filter((key) => typeof key === 'string');
  if ('default' in node) schema.default = node.default;
  for (const bound of ['minimum', 'maximum']) if (typeof node[bound] === 'number') schema[bound] = node[bound];
  return schema;
}

function lookUp(root: Schema, reference: string): unknown {
  const steps = reference.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const step = (node: unknown, key: string): unknown =>
    typeof node === 'object' && node !== null && Object.hasOwn(node, key) ? (node as Schema)[key] : undefined;
  const found = steps[0] === '#' ? steps.slice(1).reduce(step, root) : undefined;
  if (found === undefined) throw new Unadaptable(`its schema refers to ${reference.slice(0, 100)}, which is not in it`);
  return found;
}

const propertiesOf = (schema: Schema): Record<string, Schema> => (schema.properties ?? {}) as Record<string, Schema>;
const requiredOf = (schema: Schema): string[] => (schema.required ?? []) as string[];

function both(first: Schema, second: Schema): Schema {
  const merged = { ...first, ...second };
  if (first.properties && second.properties) merged.properties = { ...propertiesOf(first), ...propertiesOf(second) };
  if (first.required && second.required) merged.required = [...new Set([...requiredOf(first), ...requiredOf(second)])];
  return merged;
}

/** One object with the properties of every choice, of which only those that all of them need are required. */
function withoutChoice({ anyOf, ...own }: Schema): Schema {
  if (!anyOf) return own;
  const choices = (anyOf as Schema[]).map(withoutChoice);
  const names = new Set(choices.flatMap((choice) => Object.keys(propertiesOf(choice))));
  const properties = [...names].map((name) => {
    const forms = choices.flatMap((choice) =>
      Object.hasOwn(propertiesOf(choice), name) ? [propertiesOf(choice)[name]] : [],
    );
    const distinct = [...new Map(forms.map((form) => [JSON.stringify(form), form])).values()];
    return [name, distinct.length === 1 ? distinct[0] : { anyOf: distinct }];
  });
  const required = requiredOf(choices[0] ?? {}).filter((name) =>
    choices.every((one) => requiredOf(one).includes(name)),
  );
  return both({ properties: Object.fromEntries(properties), required }, own);
}
