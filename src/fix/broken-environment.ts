import type { TestResult } from './runners/runner.ts';

const INSTALL = "Install the project's dependencies, then run fix again.";
const NO_NETWORK =
  'Commands have no network: fetch the dependencies first, or allow the host in security.allowed_hosts.';
const NO_PROGRAM = 'Install it or put it on PATH, or name another command with --test.';

/** Failures that no change to the source can mend, each with what to do. A group holds the name of a module. */
const SIGNS: [RegExp, string][] = [
  [/^.*(?:command not found|: not found|^(?:\S*(?:sh|env|setsid)): .*No such file or directory)$/m, NO_PROGRAM],
  [/^npm (?:error|ERR!) (?:Missing script|enoent Could not read package\.json).*/m, 'Name a command with --test.'],
  [/Cannot find (?:package|module) '([@a-z][^']*)'/, INSTALL],
  [/No module named '?([\p{IDC}.]+)'?/u, INSTALL],
  [
    /^.*(?:Could not resolve dependencies|could not be resolved|missing go\.sum entry|failed to (?:download|get `)).*/m,
    NO_NETWORK,
  ],
  [/^.*(?:no matching package named|module lookup disabled|dial tcp: lookup|getaddrinfo EAI_AGAIN).*/m, NO_NETWORK],
  [/^.*No space left on device.*/m, 'Free some space, then run fix again.'],
];

/**
 * What is wrong with the machine, where that explains a failure. `isOwnModule` tells a wrong import of the project's
 * own code, which is a bug, from a package that is not installed.
 */
export function brokenEnvironment(
  failing: readonly TestResult[],
  isOwnModule: (name: string) => boolean,
): string | undefined {
  const explain = ({ message = '' }: TestResult): string | undefined => {
    const short = message.replace(/^(.{500}).+$/gm, '$1');
    for (const [pattern, advice] of SIGNS) {
      const [line, module] = pattern.exec(short) ?? [];
      if (line && !(module && isOwnModule(module))) return `${line.trim()}. ${advice}`;
    }
    return undefined;
  };
  // A single test that prints such words may be testing them.
  return failing.flatMap((failure) => (failure.whole ? (explain(failure) ?? []) : []))[0];
}
