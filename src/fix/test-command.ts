import { commandLine } from '../base/command-line.ts';
import { packageScripts } from './project-commands.ts';

/** The command that runs the tests, as it stood before any edit. */
export interface TestCommand {
  argv: readonly string[];
  /** As the user would type it. */
  shown: string;
  /** All that it is known to run, the package scripts included. */
  text: string;
  /** The simple command that further arguments would reach. */
  last: string;
  withArguments(extra: readonly string[]): string[];
  /** With other words in the place of the first run of `words`. */
  replacing(words: readonly string[], others: readonly string[]): string[];
}

const SCRIPT_CALL = /\b(npm|pnpm|yarn)\s+(?:(?:run|run-script|-s|--silent)\s+)*([\w:.-]+)/g;
const MAX_NESTING = 5;
/** A pattern for what may stand between a program's name and its command, such as Python's `-W error`. */
export const OPTIONS = /'?(?:\s+-[WX]\s+[^-\s]\S*|\s+-\S+)*\s+/.source;

const lastOf = (line: string): string => line.split(/&&|[;|\n]/).at(-1) ?? '';

/** `given` is a fixed argv, or the user's own line for a shell. */
export function testCommand(given: string | readonly string[], folder: string): TestCommand {
  const shown = typeof given === 'string' ? given.trim() : commandLine(given);
  const scripts = new Map(Object.entries(packageScripts(folder)));
  const scriptsIn = (line: string, depth: number): string[] =>
    [...line.matchAll(SCRIPT_CALL)].flatMap(([, , name = '']) => {
      const script = depth < MAX_NESTING ? scripts.get(name) : undefined;
      return script === undefined ? [] : [script, ...scriptsIn(script, depth + 1)];
    });

  let last = lastOf(shown);
  // Each npm on the way keeps options for itself, unless they follow a `--`.
  const separators: string[] = [];
  for (let depth = 0; depth < MAX_NESTING; depth++) {
    const [, manager, name = ''] = [...last.matchAll(SCRIPT_CALL)][0] ?? [];
    const script = scripts.get(name);
    if (script === undefined) break;
    if (manager === 'npm' && !/\s--(?:\s|$)/.test(last)) separators.push('--');
    last = lastOf(script);
  }

  const withArguments = (extra: readonly string[]): string[] => {
    const more = extra.length > 0 ? [...separators, ...extra] : [];
    return typeof given === 'string' ? ['bash', '-c', `${shown} ${commandLine(more)}`.trim()] : [...given, ...more];
  };
  const replacing = (words: readonly string[], others: readonly string[]): string[] => {
    if (typeof given === 'string') {
      const run = new RegExp(`(?<=(?:go|cargo|python[\\d.]*)${OPTIONS})${words.join('\\s+')}(?=\\s|$)`);
      return ['bash', '-c', shown.replace(run, () => commandLine(others))];
    }
    const at = given.findIndex((_, start) => words.every((word, index) => given[start + index] === word));
    return at < 0 ? [...given] : given.toSpliced(at, words.length, ...others);
  };
  const text = [shown, ...scriptsIn(shown, 0)].join('\n');
  return { argv: withArguments([]), shown, text, last, withArguments, replacing };
}
