import { homedir } from 'node:os';
import { Refusal } from '../../base/errors.ts';
import type { Effect } from '../../protocol/effects.ts';
import { formatAddress, parseAddress } from '../../protocol/hosts.ts';
import { isThisMachine } from '../../sandbox/network/addresses.ts';
import { blockedReason } from './blocked.ts';
import { GitReader } from './git.ts';
import { installUse, installWrites } from './installs.ts';
import { located, outline } from './invocations.ts';
import { installsOnSystem, networkUse, redirectUse } from './network-programs.ts';
import { globber, landing, MAX_PATHS } from './paths.ts';
import { ASK_FOR_HOSTS, ASK_FOR_WRITES } from './requests.ts';
import type { Use } from './targets.ts';
import { isKnown, UNKNOWN } from './words.ts';
import { writesOf } from './writes.ts';

export interface ReadingContext {
  cwd: string;
  /** The user's environment. */
  env: NodeJS.ProcessEnv;
  /** `security.blocked_commands` */
  blocked: readonly string[];
}

/** What a command says that it will do. This is for asking and explaining: what it can do is up to the kernel. */
export interface Reading {
  effects: Effect[];
  /** The ports on loopback that it names. They are the sandbox's own, unless they are allowed. */
  loopback: string[];
  /** Its programs that cannot speak to an HTTP proxy. */
  direct: string[];
  /** Variables that lead its package managers to the user's registries. */
  env: Record<string, string>;
}

type NamedUse = Use & { program: string; declared?: boolean };

const MAX_HOSTS = 32;

export function readCommand(command: string, { cwd, env, blocked }: ReadingContext): Reading {
  const found = outline(command, new Map(Object.entries({ PWD: cwd, HOME: env.HOME || homedir() })));
  const reason = blockedReason(found, blocked);
  if (reason) return { effects: [{ kind: 'forbidden', reason }], loopback: [], direct: [], env: {} };

  const listed = (variable: string): string[] =>
    found.assigned.flatMap(([name, value]) => (name === variable ? value.split(',').filter(Boolean) : []));
  const uses: NamedUse[] = [{ program: 'it', hosts: listed(ASK_FOR_HOSTS).map(checkedHost), declared: true }];
  const writes = new Set<string>();
  const write = (paths: readonly string[]): void => {
    for (const path of paths) if (writes.size < MAX_PATHS && !path.startsWith('/dev/')) writes.add(path);
  };
  const glob = globber();
  const opened = (path: string): string[] => glob(path).flatMap((match) => landing(match, true));
  write(listed(ASK_FOR_WRITES).flatMap((path) => opened(located(cwd, path))));
  for (const { target, cwd: from, writes: isWrite } of found.redirects) {
    if (isWrite && target) write(opened(located(from, target)));
    uses.push({ program: 'bash', ...redirectUse(target) });
  }

  const git = new GitReader();
  const effects: Effect[] = [];
  for (const invocation of found.invocations) {
    const { program, args } = invocation;
    if (['--help', '--version'].includes(args[0] ?? '') || args.at(-1) === '--help') continue;
    const ofGit = program === 'git' ? git.read(invocation) : undefined;
    const use = ofGit?.use ?? networkUse(invocation) ?? installUse(invocation, env);
    if (use) uses.push({ program, ...use });
    if (installsOnSystem(invocation)) effects.push({ kind: 'system', program });
    if (writes.size >= MAX_PATHS) continue;
    write([...writesOf(invocation, glob), ...[...(ofGit?.writes ?? []), ...installWrites(invocation)].flatMap(opened)]);
  }
  for (const path of writes) effects.push({ kind: 'write', path });
  const network = sortOut(uses);
  return { ...network, effects: [...effects, ...network.effects] };
}

function checkedHost(text: string): string {
  const address = /^[\w.:*[\]-]+$/.test(text.trim()) && parseAddress(text.trim());
  if (address) return formatAddress(address);
  throw new Refusal(`${ASK_FOR_HOSTS} takes host:port, written out, with commas between several.`);
}

function sortOut(uses: readonly NamedUse[]): Reading {
  const reading: Reading = { effects: [], loopback: [], direct: [], env: {} };
  const seen = new Set<string>();
  for (const { program, hosts, installs = false, direct, declared, env } of uses) {
    // A registry on loopback is the user's, as is a port that is asked for by name.
    const mayBeOwn = !declared && env === undefined;
    const isOwn = (host: string): boolean => mayBeOwn && isThisMachine(parseAddress(host)?.host ?? '');
    const outside = [...new Set(hosts)].filter((host) => !isOwn(host) && !seen.has(`${installs}${host}`));
    for (const host of outside) seen.add(`${installs}${host}`);
    if (seen.size > MAX_HOSTS) throw new Refusal(`The command names more than ${MAX_HOSTS} hosts. Split it up.`);
    reading.loopback.push(...hosts.filter(isOwn));
    Object.assign(reading.env, env);
    if (direct && outside.length > 0) reading.direct.push(program);
    const known = outside.filter(isKnown);
    if (known.length > 0) reading.effects.push({ kind: 'network', hosts: known, program, installs });
    if (outside.includes(UNKNOWN)) reading.effects.push({ kind: 'network', hosts: [], program, installs });
  }
  return { ...reading, loopback: [...new Set(reading.loopback)].slice(0, MAX_HOSTS) };
}
