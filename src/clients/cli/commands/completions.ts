import type { Command } from 'commander';
import { print } from '../output.ts';

/** What may follow one chain of commands, such as `bugbuster audit list`. */
interface Place {
  chain: string;
  words: { name: string; about: string }[];
}

/** A flag that takes a value: one of `choices`, or else anything, for which file names are offered. */
interface ValueFlag {
  name: string;
  choices: string;
}

function placesBelow(command: Command, chain: string): Place[] {
  const help = command.createHelp();
  const flags = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  const named = command.commands.flatMap((child) =>
    [child.name(), ...child.aliases()].map((name) => ({ name, child })),
  );
  const words = [
    ...named.map(({ name, child }) => ({ name, about: child.description() })),
    ...command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices.map((name) => ({ name, about: '' }))),
    ...flags.flatMap(({ long, description }) => (long ? [{ name: long, about: description }] : [])),
  ];
  return [{ chain, words }, ...named.flatMap(({ name, child }) => placesBelow(child, `${chain} ${name}`))];
}

function valueFlagsBelow(command: Command): ValueFlag[] {
  const own = command.options.flatMap(({ long, required, argChoices = [] }) =>
    long && required ? [{ name: long, choices: argChoices.join(' ') }] : [],
  );
  const all = [...own, ...command.commands.flatMap(valueFlagsBelow)];
  return [...new Map(all.map((flag) => [flag.name, flag])).values()];
}

const chainPatterns = (places: Place[]): string => places.map(({ chain }) => `'${chain}'`).join('|');
const harmless = (about: string): string => about.replaceAll("'", '’').replaceAll('\\', '');

const SCRIPTS = {
  bash: (places: Place[], flags: ValueFlag[]): string => `_bugbuster() {
  local chain=bugbuster word words
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$chain $word" in ${chainPatterns(places)}) chain="$chain $word" ;; esac
  done
  case "$chain" in
${places.map(({ chain, words }) => `    '${chain}') words='${words.map(({ name }) => name).join(' ')}' ;;`).join('\n')}
  esac
  case "\${COMP_WORDS[COMP_CWORD-1]}" in
${flags.map(({ name, choices }) => `    ${name}) words='${choices}' ;;`).join('\n')}
  esac
  COMPREPLY=($(compgen -W "$words" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _bugbuster bugbuster
`,

  zsh: (places: Place[], flags: ValueFlag[]): string => `#compdef bugbuster
_bugbuster() {
  local chain=bugbuster word
  local -a offered
  case "$words[CURRENT-1]" in
${flags.map(({ name, choices }) => `    ${name}) ${choices ? `compadd ${choices}` : '_files'}; return ;;`).join('\n')}
  esac
  for word in "\${(@)words[2,CURRENT-1]}"; do
    case "$chain $word" in ${chainPatterns(places)}) chain="$chain $word" ;; esac
  done
  case "$chain" in
${places.map(({ chain, words }) => `    '${chain}') offered=(${words.map(({ name, about }) => `'${name}:${harmless(about)}'`).join(' ')}) ;;`).join('\n')}
  esac
  _describe bugbuster offered || _files
}
if [ "$funcstack[1]" = _bugbuster ]; then _bugbuster "$@"; else compdef _bugbuster bugbuster; fi
`,

  fish: (places: Place[], flags: ValueFlag[]): string => {
    const lines = places.flatMap(({ chain, words }) =>
      words.map(({ name, about }) => {
        const takes = flags.find((flag) => flag.name === name);
        const value = takes ? (takes.choices ? ` -x -a '${takes.choices}'` : ' -r -F') : '';
        const what = name.startsWith('--') ? `-l ${name.slice(2)}${value}` : `-f -a ${name}`;
        return `complete -c bugbuster -n '__bugbuster_at "${chain}"' ${what} -d '${harmless(about)}'`;
      }),
    );
    return `function __bugbuster_at
  set -l chain bugbuster
  for word in (commandline -opc)[2..-1]
    contains -- "$chain $word" ${places.map(({ chain }) => `'${chain}'`).join(' ')}; and set chain "$chain $word"
  end
  test "$chain" = "$argv[1]"
end
${lines.join('\n')}
`;
  },
};

export function completions(shell: keyof typeof SCRIPTS, program: Command): number {
  print(SCRIPTS[shell](placesBelow(program, program.name()), valueFlagsBelow(program)));
  return 0;
}
