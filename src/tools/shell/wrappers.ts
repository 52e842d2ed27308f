import { entryFor, isOneOf, readArguments } from './options.ts';
import { UNKNOWN } from './words.ts';

/** What a program goes on to run: another program, or text for a shell. */
export type Inner = { argv: string[]; folder?: string } | { script: string };

/** Programs that start another, with their options that take a value. */
const WRAPPERS: Record<string, string> = {
  'builtin busybox command nohup setsid': '',
  'sudo doas': '-u -g -h -p -C -D -R -T -U --user --group --chdir',
  env: '-u -C -S --unset --chdir --split-string',
  exec: '-a',
  flock: '-w -E --timeout',
  'ionice nice': '-c -n --adjustment',
  stdbuf: '-i -o -e',
  time: '-f -o --format --output',
  timeout: '-k -s --kill-after --signal',
  xargs: '-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs',
};

/** `input` is a here-document or here-string. */
export function innerCommands(program: string, args: readonly string[], input: string | undefined): Inner[] {
  if (program === 'eval') return [{ script: args.join(' ') }];
  if (program === 'find') return startedByFind(args);
  if (isOneOf('sh bash dash zsh ksh ash', program)) {
    const { has, operands } = readArguments(args, '-o -O --rcfile', true);
    const script = has('-c') ? operands[0] : has('-s') || operands.length === 0 ? input : undefined;
    return script === undefined || has('-n') ? [] : [{ script }];
  }
  if (/^python[\d.]*$/.test(program)) {
    const at = args.findIndex((arg) => arg === '-m' || !arg.startsWith('-'));
    return args[at] === '-m' && isOneOf('pip pipx uv poetry', args[at + 1]) ? [{ argv: args.slice(at + 1) }] : [];
  }
  const valued = entryFor(WRAPPERS, program);
  if (valued === undefined) return [];
  const { has, values, operands } = readArguments(args, valued, true);
  if (program === 'command' && has('-v -V')) return [];
  const [split] = program === 'env' ? values('-S --split-string') : [];
  if (split !== undefined) return [{ script: [split, ...operands].join(' ') }];
  const argv = isOneOf('timeout flock', program) || operands[0] === '-' ? operands.slice(1) : operands;
  if (program !== 'xargs') return [{ argv, folder: values(program === 'env' ? '-C --chdir' : '-D --chdir')[0] }];
  const [slot] = values('-I');
  return [{ argv: slot ? argv.map((arg) => arg.replaceAll(slot, UNKNOWN)) : [...argv, UNKNOWN] }];
}

function startedByFind(args: readonly string[]): Inner[] {
  const found: { argv: string[] }[] = [];
  let open: string[] | undefined;
  for (const arg of args) {
    if (arg === ';' || arg === '+') open = undefined;
    else if (open) open.push(arg.replaceAll('{}', UNKNOWN));
    else if (/^-(?:exec|ok)(?:dir)?$/.test(arg)) {
      open = [];
      found.push({ argv: open });
    }
  }
  return found;
}
