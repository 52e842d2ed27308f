import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Invocation, located } from './invocations.ts';
import { type Arguments, entryFor, isOneOf, readArguments } from './options.ts';
import { readSettings, settingValues, upwards } from './settings-file.ts';
import { remoteTargetOf, type Use } from './targets.ts';
import { isKnown, UNKNOWN } from './words.ts';

export interface GitCall extends Arguments {
  subcommand?: string;
  cwd: string;
}

const VALUED = {
  clone: '-b -c -j -o -u --branch --config --depth --filter --jobs --origin --reference --template',
  'fetch pull push ls-remote': '-j -o -s -X --depth --deepen --filter --push-option --strategy',
  'remote submodule': '-b -m -t --branch --depth --name',
  config: '-f --file --type --default',
  init: '-b --initial-branch --template',
  clean: '-e --exclude',
};

export function readGit({ args, cwd }: Invocation): GitCall {
  const global = readArguments(args, '-C -c --git-dir --work-tree --namespace', true);
  const [subcommand, ...rest] = global.operands;
  return {
    ...readArguments(rest, entryFor(VALUED, subcommand)),
    subcommand,
    cwd: global.values('-C').reduce(located, cwd),
  };
}

/** Follows the git calls of one command, in order: a later one may use a repository or a remote that it makes. */
export class GitReader {
  readonly #made = new Set<string>();
  readonly #added = new Map<string, string>();

  read(invocation: Invocation): { use: Use; writes: string[] } {
    const call = readGit(invocation);
    const { subcommand, operands, cwd, has } = call;
    const [first, second, third] = operands;
    if (subcommand === 'init') this.#made.add(located(cwd, first ?? '.'));
    if (subcommand === 'clone')
      this.#made.add(located(cwd, second ?? /([^/:]+?)(?:\.git)?\/?$/.exec(first?.slice(-300) ?? '')?.[1] ?? '.'));
    if (subcommand === 'remote' && isOneOf('add set-url', first) && second && third) this.#added.set(second, third);

    const urls = this.#urls(call);
    const hosts = urls.flatMap((url) => (url.startsWith(UNKNOWN) ? [UNKNOWN] : remoteTargetOf(url)));
    const use = { hosts, direct: urls.some((url) => isKnown(url) && !url.startsWith('http')) };
    if (subcommand === 'clean' && has('-x -X') && !has('-n --dry-run'))
      return { use, writes: (first ? operands : ['.']).map((path) => located(cwd, path)) };
    const config = changesConfig(call) ? this.#repository(cwd)?.config : undefined;
    return { use, writes: config ? [config] : [] };
  }

  #urls({ subcommand, operands, cwd, has }: GitCall): string[] {
    const [first, second] = operands;
    const all = (): string[] => [...this.#remotes(cwd).values()].flat();
    const named = (name: string | undefined): string[] => {
      const remotes = this.#remotes(cwd);
      return name === undefined ? (remotes.get('origin') ?? all()) : (remotes.get(name) ?? [name]);
    };
    if (subcommand === 'clone') return operands.slice(0, 1);
    if (isOneOf('fetch pull push ls-remote', subcommand))
      return has('--all') && subcommand !== 'push' ? all() : named(first);
    if (subcommand === 'remote' && first === 'update') return all();
    if (subcommand === 'remote' && isOneOf('show prune', first) && second && !has('-n')) return named(second);
    if (subcommand !== 'submodule') return [];
    if (first === 'add') return operands.slice(1, 2);
    const top = first === 'update' && !has('-N --no-fetch') && this.#repository(cwd)?.top;
    const urls = top ? settingValues(readSettings(join(top, '.gitmodules')), /^url$/) : [];
    return urls.flatMap((url) => (url.startsWith('.') ? named(undefined) : [url]));
  }

  #remotes(cwd: string): Map<string, string[]> {
    const config = this.#repository(cwd)?.config;
    const remotes = new Map<string, string[]>();
    for (const section of (config ? readSettings(config) : '').split(/^[ \t]*\[/m)) {
      const name = /^remote "(.+)"\]/.exec(section)?.[1];
      if (name) remotes.set(name, settingValues(section, /^(?:push)?url$/i));
    }
    for (const [name, url] of this.#added) remotes.set(name, [url]);
    return remotes;
  }

  /** The repository around a folder, unless this command is about to make it. */
  #repository(cwd: string): { top: string; config: string } | undefined {
    for (const top of upwards(cwd)) {
      const link = join(top, '.git');
      if (existsSync(link)) {
        const own = resolve(top, /^gitdir: (.+)/.exec(readSettings(link))?.[1] ?? '.git');
        return { top, config: resolve(own, readSettings(join(own, 'commondir')).trim(), 'config') };
      }
      if (this.#made.has(top)) break;
    }
    return undefined;
  }
}

function changesConfig({ subcommand, operands, has }: GitCall): boolean {
  const [first] = operands;
  switch (subcommand) {
    case 'config':
      if (has('--global --system -f --file --get --get-all --get-regexp --get-urlmatch') || first === 'get')
        return false;
      return operands.length > 1 || has('--unset --unset-all --remove-section');
    case 'remote':
      return isOneOf('add remove rm rename set-url set-branches', first);
    case 'submodule':
      return isOneOf('add init deinit sync', first) || has('--init');
    case 'push':
      return has('-u --set-upstream');
    case 'branch':
      return has('-u -t --track --set-upstream-to --unset-upstream');
    case 'checkout':
    case 'switch':
      return has('-t --track');
    default:
      return false;
  }
}
