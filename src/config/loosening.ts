import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { ifExists } from '../base/errors.ts';
import { type Config, type ConfigFile, PERMISSION_MODES, type PermissionMode } from './schema.ts';
import { variablesIn } from './variables.ts';

type Leaf = [key: string[], value: unknown];

export function isStricter(mode: PermissionMode, than: PermissionMode): boolean {
  return PERMISSION_MODES.indexOf(mode) > PERMISSION_MODES.indexOf(than);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Every setting that a file sets, with its path. */
export function leavesOf(value: unknown, key: string[] = []): Leaf[] {
  if (!isPlainObject(value)) return value === undefined ? [] : [[key, value]];
  // An empty entry still names a provider.
  if (key.length === 2 && key[0] === 'providers' && Object.keys(value).length === 0) return [[key, value]];
  return Object.entries(value).flatMap(([name, inner]) => leavesOf(inner, [...key, name]));
}

/**
 * The settings in a project's file that wait for `bugbuster trust`, as `key: value` lines.
 * A setting passes only where it is known to tighten, so a key that is added later fails closed.
 */
export function looseningSettings(file: ConfigFile, current: Config, root: string): string[] {
  return leavesOf(file)
    .filter(([key, value]) => variablesIn(value).length > 0 || !isHarmless(key, value, current, root))
    .map(([key, value]) => `${key.join('.')}: ${JSON.stringify(value)}`);
}

function isHarmless(key: string[], value: unknown, current: Config, root: string): boolean {
  const before = key.reduce<unknown>((inner, name) => (isPlainObject(inner) ? inner[name] : undefined), current);
  if (JSON.stringify(value) === JSON.stringify(before)) return true;
  const name = key.join('.');
  if (key[0] === 'agent' && key[1] === 'permissions') {
    const rule = (before as PermissionMode | undefined) ?? current.agent.permission_mode;
    // A rule of auto-approve is a standing yes, which is more than the mode of that name.
    return value !== 'auto-approve' && !isStricter(rule, value as PermissionMode);
  }
  if (key[0] === 'mcp' && key.length === 4 && key[3] === 'enabled') return value === false;
  switch (name) {
    case 'agent.permission_mode':
      return isStricter(value as PermissionMode, current.agent.permission_mode);
    case 'security.profile':
      return value === 'strict';
    case 'security.sandbox':
      return value === 'auto';
    case 'security.device_only':
      return value === true;
    case 'security.allow_network':
    case 'web.fetch':
    case 'mcp_serve.enabled':
    case 'mcp_serve.elicit':
    case 'language_servers.enabled':
    case 'runtimes.allow_task_submission':
      return value === false;
    case 'security.blocked_commands':
      return true;
    case 'security.allowed_hosts':
    case 'security.pass_env':
    case 'security.allow_secrets':
      return (value as string[]).every((item) => (before as string[]).includes(item));
    case 'security.sandbox_dir':
      return isNarrower([value as string], [before as string], root);
    case 'tools.allowed_dirs':
      return isNarrower(value as string[], before as string[], root);
    default:
      // Time, size and repeat limits tighten as they fall.
      return (key[0] === 'agent' || key[0] === 'tools' || name === 'web.timeout') && Number(value) <= Number(before);
  }
}

function isNarrower(folders: string[], than: string[], root: string): boolean {
  const real = (list: string[]): string[] =>
    (list.length > 0 ? list : ['']).map((folder) => {
      const path = resolveFolder(folder, root);
      return `${ifExists(() => realpathSync.native(path)) ?? path}/`;
    });
  return real(folders).every((folder) => real(than).some((outer) => folder.startsWith(outer)));
}

/** A folder named in the configuration: relative to the project, or to the user's home after `~/`. */
export function resolveFolder(folder: string, root: string): string {
  return resolve(root, folder.replace(/^~(?=\/|$)/, homedir));
}
