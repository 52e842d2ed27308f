/** The part of JSON Schema that a grammar holds a model to. The gate checks the rest. */
export interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

// The spacing is that of a template's `tojson`, so a call reads the same when it comes back as history.
const JSON_RULES = String.raw`
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,2})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
value ::= string | number | boolean | null | array | object
`;
const JSON_TYPES = ['string', 'integer', 'number', 'boolean', 'null', 'array', 'object'];

export function literal(text: string): string {
  const escaped = [...text].map((character) =>
    character < ' ' || '"\\'.includes(character)
      ? `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`
      : character,
  );
  return `"${escaped.join('')}"`;
}

export function either(alternatives: readonly string[]): string {
  return `(${alternatives.join(' | ')})`;
}

/** JSON on one line, spaced as chat templates write it. */
export function spacedJson(value: unknown): string {
  return JSON.stringify(value).replace(/"(?:[^"\\]|\\.)*"|[,:]/g, (match) =>
    match.length === 1 ? `${match} ` : match,
  );
}

/** Collects the rules of one GBNF grammar. Its methods give expressions to build further rules from. */
export class Grammar {
  readonly #rules: string[] = [];

  rule(expression: string): string {
    const name = `r${this.#rules.length}`;
    this.#rules.push(`${name} ::= ${expression}`);
    return name;
  }

  /** The required properties in order, then the optional ones in whichever order the model likes. */
  properties(schema: Schema, separator: string, property: (name: string, schema: Schema) => string): string {
    const all = Object.entries(schema.properties ?? {}).map(([name, value]) => ({
      required: Array.isArray(schema.required) && schema.required.includes(name),
      rule: this.rule(property(name, value ?? {})),
    }));
    const between = ` ${literal(separator)} `;
    const required = all.filter((entry) => entry.required).map((entry) => entry.rule);
    const optional = all.filter((entry) => !entry.required).map((entry) => entry.rule);
    if (optional.length === 0) return required.join(between) || '""';
    const one = this.rule(either(optional));
    const more = (count: number): string => (count > 0 ? `(${between}${one}){0,${count}}` : '');
    return required.length > 0
      ? `${required.join(between)} ${more(optional.length)}`
      : `(${one} ${more(optional.length - 1)})?`;
  }

  json(schema: Schema): string {
    const values = schema.const === undefined ? schema.enum : [schema.const];
    if (values?.length) return either(values.map((value) => literal(spacedJson(value))));
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches?.length && !schema.properties) return either(branches.map((branch) => this.json(branch)));
    const { type = schema.properties ? 'object' : 'value' } = schema;
    if (Array.isArray(type)) return either(type.map((one) => this.json({ ...schema, type: one })));
    if (type === 'array' && schema.items) {
      const item = this.rule(this.json(schema.items));
      return `"[" (${item} (", " ${item})*)? "]"`;
    }
    if (type === 'object' && schema.properties) {
      const member = (name: string, value: Schema): string =>
        `${literal(`${JSON.stringify(name)}: `)} ${this.json(value)}`;
      return `"{" ${this.properties(schema, ', ', member)} "}"`;
    }
    return JSON_TYPES.includes(type) ? type : 'value';
  }

  /** Any text, through the first `end`. That begins with a line break, and holds no other. */
  textThrough(end: string): string {
    const name = `until${this.#rules.length}-`;
    [...end].forEach((character, index) => {
      const next = index + 1 < end.length ? `${name}${index + 1}` : '';
      const restart = index > 0 ? `| "\\n" ${name}1 | [^\\n${character}] ${name}0` : `| [^\\n] ${name}0`;
      this.#rules.push(`${name}${index} ::= ${literal(character)} ${next} ${restart}`);
    });
    return `${name}0`;
  }

  finish(root: string): string {
    return `root ::= ${root}\n${this.#rules.join('\n')}${JSON_RULES}`;
  }
}
