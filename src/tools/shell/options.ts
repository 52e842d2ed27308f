/** A program's arguments, told apart. */
export interface Arguments {
  operands: string[];
  /** Whether any of these options, such as `-r --recursive`, is given. */
  has(names: string): boolean;
  values(names: string): string[];
  options: [name: string, value?: string][];
}

/**
 * Reads arguments as getopt does. `valued` names the options that take a value, such as `-t --target-directory`.
 * With `inOrder`, the first operand ends the options, as for a program that starts another.
 */
export function readArguments(args: readonly string[], valued = '', inOrder = false): Arguments {
  const takesValue = valued.split(' ');
  const options: Arguments['options'] = [];
  let operands: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? '';
    const isOperand = !/^-./s.test(arg);
    if (arg === '--' || (isOperand && inOrder)) {
      operands = operands.concat(args.slice(isOperand ? at : at + 1));
      break;
    }
    if (isOperand) operands.push(arg);
    else if (takesValue.includes(arg)) options.push([arg, args[++at]]);
    else if (arg.startsWith('--')) options.push(arg.split(/=(.*)/s, 2) as [string, string?]);
    else {
      const letters = arg.slice(1).split('');
      const last = letters.findIndex((letter) => takesValue.includes(`-${letter}`));
      for (const letter of last < 0 ? letters : letters.slice(0, last)) options.push([`-${letter}`]);
      if (last >= 0) options.push([`-${letters[last]}`, arg.slice(last + 2) || args[++at]]);
    }
  }
  const named = (names: string): Arguments['options'] => {
    const wanted = names.split(' ');
    return options.filter(([name]) => wanted.includes(name));
  };
  return {
    operands,
    options,
    has: (names) => named(names).length > 0,
    values: (names) => named(names).flatMap(([, value]) => value ?? []),
  };
}

/** The entry for a program or a subcommand, in a table whose keys list names with spaces between them. */
export function entryFor<T>(table: Readonly<Record<string, T>>, name: string | undefined): T | undefined {
  return Object.entries(table).find(([names]) => isOneOf(names, name))?.[1];
}

export function isOneOf(names: string, name: string | undefined): boolean {
  return name !== undefined && names.split(' ').includes(name);
}
