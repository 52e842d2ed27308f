import { basename, isAbsolute, resolve } from 'node:path';
import { type Assignment, type Command, forEachChild, parse, type SyntaxNode } from 'unbash';
import { Refusal } from '../../base/errors.ts';
import { isOneOf, readArguments } from './options.ts';
import { expand, isKnown, UNKNOWN, type Variables } from './words.ts';
import { innerCommands } from './wrappers.ts';

/** One program that a command would start. Any of its texts may hold `UNKNOWN`. */
export interface Invocation {
  /** Without its folder. */
  program: string;
  args: string[];
  cwd: string;
  variables: Variables;
}

/** All that the text of a command shows, on every branch. */
export interface Outline {
  invocations: Invocation[];
  redirects: { target: string; cwd: string; writes: boolean }[];
  /** Every assignment, in order. */
  assigned: [name: string, value: string][];
  hasForkBomb: boolean;
}

/** A subshell gets a copy. The map is replaced and never changed, so copies and invocations can share it. */
interface Scope {
  variables: Variables;
  depth: number;
}

const MAX_DEPTH = 16;
const MAX_PROGRAMS = 2000;
const MAX_STEPS = 200_000;
const MAX_VARIABLES = 256;
const TOO_DEEP = 'The command is nested too deeply, or is too long, to be read. Split it into simpler commands.';

/** Where a path leads from `cwd`, by its text alone. */
export function located(cwd: string, path: string): string {
  return isKnown(path) && (isKnown(cwd) || isAbsolute(path)) ? resolve(isKnown(cwd) ? cwd : '/', path) : UNKNOWN;
}

/** `variables` must hold `PWD`. Throws a `Refusal` past the limits on nesting. */
export function outline(command: string, variables: Variables): Outline {
  const reader = new Reader();
  try {
    reader.script(command, { variables, depth: 0 });
  } catch (error) {
    // A long chain of arithmetic is as deep a tree as it has terms.
    throw error instanceof RangeError ? new Refusal(TOO_DEEP) : error;
  }
  return reader.found;
}

const cwdOf = ({ variables }: Scope): string => variables.get('PWD') ?? UNKNOWN;

function setVariable(scope: Scope, name: string, value: string): void {
  if (scope.variables.size < MAX_VARIABLES || scope.variables.has(name))
    scope.variables = new Map(scope.variables).set(name, value);
}

class Reader {
  readonly found: Outline = { invocations: [], redirects: [], assigned: [], hasForkBomb: false };
  #steps = 0;

  script(text: string, scope: Scope): void {
    this.#spend(text.length / 4);
    this.#visit(parse(text.replaceAll(UNKNOWN, () => '$?')), scope);
  }

  #spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS) throw new Refusal(TOO_DEEP);
  }

  #visit(node: SyntaxNode, scope: Scope): void {
    this.#spend(1);
    if (node.type === 'Script' && node.errors?.some(({ message }) => /nest|depth/i.test(message)))
      throw new Refusal(TOO_DEEP);
    if (node.type === 'Function') this.found.hasForkBomb ||= forkedCalls(node.body, node.name.value, false) > 1;
    if (node.type === 'For' || node.type === 'Select') setVariable(scope, node.name.value, UNKNOWN);
    if (node.type === 'Redirect' && node.target) {
      const [target = ''] = expand(node.target, scope.variables);
      if (!node.operator.endsWith('&') || !/^(?:\d+|-)$/.test(target))
        this.found.redirects.push({ target, cwd: cwdOf(scope), writes: node.operator.includes('>') });
    }
    const apart = forks(node) || isOneOf('Subshell CommandExpansion ProcessSubstitution Function', node.type);
    forEachChild(node, (child) => this.#visit(child, apart ? { ...scope } : scope));
    if (node.type === 'Command') this.#command(node, scope);
  }

  #command({ name, prefix, args, redirects }: Command, scope: Scope): void {
    const argv = [...(name ? [name] : []), ...args].flatMap((arg) =>
      arg.type === 'Word' ? expand(arg, scope.variables) : [`${arg.name}=${assignedValue(arg, scope)}`],
    );
    const assignments = prefix.filter((item) => item.type === 'Assignment');
    const own = name && assignments.length > 0 ? { ...scope } : scope;
    for (const assignment of assignments) this.#assign(own, assignment.name, assignedValue(assignment, own));
    const [input] = redirects.flatMap((redirect) => {
      if (redirect.type === 'HereDoc') return [redirect.body.text];
      return redirect.type === 'HereString' && redirect.target ? expand(redirect.target, scope.variables) : [];
    });
    this.#invoke(argv, own, input);
  }

  #assign(scope: Scope, name: string, value: string): void {
    this.found.assigned.push([name, value]);
    setVariable(scope, name, value);
  }

  /** Takes `NAME=value` words from the front, and gives the rest. */
  #assignAll(scope: Scope, words: string[]): string[] {
    for (const [index, word] of words.entries()) {
      const [, name, value = ''] = /^(\w+)=(.*)$/s.exec(word) ?? [];
      if (name === undefined) return words.slice(index);
      this.#assign(scope, name, value);
    }
    return [];
  }

  #invoke([path, ...args]: string[], scope: Scope, input: string | undefined): void {
    if (path === undefined) return;
    if (scope.depth > MAX_DEPTH || this.found.invocations.length >= MAX_PROGRAMS) throw new Refusal(TOO_DEEP);
    this.#spend(args.length / 4);
    const program = basename(path);
    this.found.invocations.push({ program, args, cwd: cwdOf(scope), variables: scope.variables });

    if (isOneOf('cd pushd popd', program)) {
      const [to = program === 'cd' ? scope.variables.get('HOME') : undefined] = readArguments(args).operands;
      setVariable(scope, 'PWD', to === undefined || to === '-' ? UNKNOWN : located(cwdOf(scope), to));
    } else if (isOneOf('export declare local readonly typeset', program)) {
      for (const arg of args) this.#assignAll(scope, [arg]);
    } else if (isOneOf('read unset', program)) {
      for (const arg of args) if (scope.variables.has(arg)) setVariable(scope, arg, UNKNOWN);
    }
    for (const inner of innerCommands(program, args, input)) {
      const nested = { ...scope, depth: scope.depth + 1 };
      if ('script' in inner) this.script(inner.script, nested);
      else {
        if (inner.folder) setVariable(nested, 'PWD', located(cwdOf(scope), inner.folder));
        this.#invoke(this.#assignAll(nested, inner.argv), nested, input);
      }
      if (isOneOf('eval command builtin', program)) scope.variables = nested.variables;
    }
  }
}

function assignedValue({ value, append }: Assignment, { variables }: Scope): string {
  return value.type === 'Word' && !append ? expand(value, variables).join(' ') : UNKNOWN;
}

function forks(node: SyntaxNode): boolean {
  return node.type === 'Pipeline' ? node.commands.length > 1 : node.type === 'Statement' && node.background === true;
}

/** How often a function starts itself in a new process, with nothing, such as an `if`, that could end it. */
function forkedCalls(node: SyntaxNode, name: string, forked: boolean): number {
  if (node.type === 'Command') return Number(forked && node.name?.value === name);
  if (isOneOf('If Case For While AndOr Function', node.type)) return 0;
  let calls = 0;
  forEachChild(node, (child) => {
    calls += forkedCalls(child, name, forked || forks(node));
  });
  return calls;
}
