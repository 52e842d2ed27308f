import { normalize } from 'node:path';
import { readGit } from './git.ts';
import { type Invocation, located, type Outline, outline } from './invocations.ts';
import { readArguments } from './options.ts';
import { UNKNOWN } from './words.ts';

const ALWAYS: Record<string, (invocation: Invocation) => boolean> = {
  'rm -rf /': ({ program, args, cwd }) => {
    if (program !== 'rm') return false;
    const { options, operands } = readArguments(args);
    // A long option may be cut short.
    const recursive = options.some(
      ([name]) => /^-r$/i.test(name) || (name[2] === 'r' && '--recursive'.startsWith(name)),
    );
    return recursive && operands.some((path) => path !== '' && /^\/\**$/.test(located(cwd, path)));
  },
  mkfs: ({ program }) => /^(?:mkfs(?:\..+)?|mke2fs)$/.test(program),
  'dd if=': ({ program, args }) => program === 'dd' && args.some((arg) => arg.startsWith('if=')),
};

/** Why the command may not run, if it holds a blocked one. A rule of several programs needs all of them. */
export function blockedReason(
  { invocations, hasForkBomb }: Outline,
  configured: readonly string[],
): string | undefined {
  const always = hasForkBomb ? 'A fork bomb' : Object.entries(ALWAYS).find(([, is]) => invocations.some(is))?.[0];
  if (always) return `${always} is a blocked command, so nothing was run. No approval can allow it.`;
  const rule = configured.find((text) => {
    const parts = outline(text, new Map([['PWD', UNKNOWN]])).invocations;
    return parts.length > 0 && parts.every((part) => invocations.some((given) => matches(part, given)));
  });
  return (
    rule && `${rule} is a blocked command (security.blocked_commands), so nothing was run. Do not try it another way.`
  );
}

/** The rule's options may come in any order and among others. Its operands must come in its order. */
function matches(rule: Invocation, given: Invocation): boolean {
  if (given.program !== rule.program && !given.program.startsWith(`${rule.program}.`)) return false;
  const [wanted, found] = [readArguments(rule.args), readArguments(given.args)];
  const hasOption = ([name, value]: [string, string?]): boolean =>
    value ? found.values(name).includes(value) : found.has(name);
  if (!wanted.options.every(hasOption)) return false;
  let at = 0;
  for (const operand of wanted.operands) {
    at = found.operands.findIndex((other, index) => index >= at && isSame(operand, other)) + 1;
    if (at === 0) return false;
  }
  // A plain word straight after the program is a subcommand: `git push` does not block `git stash push`.
  const [first = ''] = rule.args;
  return !/^[a-z][\w-]*$/.test(first) || couldBeSubcommand(first, given);
}

function isSame(wanted: string, found: string): boolean {
  const plain = (path: string): string => normalize(path).replace(/(?<=.)\/$/, '');
  return wanted.endsWith('=') ? found.startsWith(wanted) : plain(wanted) === plain(found);
}

/** Which options take a value is not known here, so any word that follows one is taken to be its value. */
function couldBeSubcommand(word: string, given: Invocation): boolean {
  if (given.program === 'git') return readGit(given).subcommand === word;
  const before = given.args.slice(0, Math.max(0, given.args.indexOf(word)));
  return before.every((arg, index) => /^[-+]/.test(arg) || /^-[^=]*$/.test(before[index - 1] ?? ''));
}
