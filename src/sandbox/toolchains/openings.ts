import { type Dirent, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { attempt } from '../../base/errors.ts';
import { isInside } from '../../base/is-inside.ts';
import { isSecretFolderName } from '../../secrets/secret-files.ts';

export interface Limits {
  /** Nothing that holds one of these is opened. */
  guarded: readonly string[];
  /** Commands write to these, or may not see them. Nothing in them is opened, and no link in them is followed. */
  closed: readonly string[];
  /** Commands see these anyway. */
  system: readonly string[];
}

export interface Found {
  real: string;
  stats: Stats;
  /** The symlinks on the way there, each with its target. */
  links: [string, string][];
}

const MAX_LINKS = 40;

export const entriesOf = (folder: string): Dirent[] =>
  (existsSync(folder) && attempt(() => readdirSync(folder, { withFileTypes: true }))) || [];

/** Most of the places looked at do not exist, and an error costs far more than asking first. */
export const textOf = (path: string): string => (existsSync(path) && attempt(() => readFileSync(path, 'utf8'))) || '';

/** Collects real paths to show to commands, with the symlinks by which they are reached. */
export class Openings {
  readonly paths = new Set<string>();
  readonly links = new Map<string, string>();
  readonly #limits: Limits;
  readonly #stats = new Map<string, Stats | undefined>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Where a path leads, unless that or any step on the way is off limits. */
  find(path: string | undefined): Found | undefined {
    if (!path || !isAbsolute(path)) return undefined;
    const links: Found['links'] = [];
    const parts = path.split('/');
    let real = '/';
    for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
      if (part === '') continue;
      const next = part === '..' || part === '.' ? join(real, part) : `${real === '/' ? '' : real}/${part}`;
      if (isSecretFolderName(part) || this.#limits.closed.includes(next)) return undefined;
      const stats = this.#lstat(next);
      if (!stats) return undefined;
      if (!stats.isSymbolicLink()) {
        real = next;
        continue;
      }
      const target = attempt(() => readlinkSync(next));
      if (target === undefined || links.push([next, target]) > MAX_LINKS) return undefined;
      parts.unshift(...target.split('/'));
      if (isAbsolute(target)) real = '/';
    }
    const stats = this.#lstat(real);
    const usable = stats?.isDirectory() || stats?.isFile();
    return stats && usable && !this.#limits.guarded.some((inner) => isInside(real, inner))
      ? { real, stats, links }
      : undefined;
  }

  /** Lets the path lead where it does outside, with no more than its symlinks. */
  keepLinks({ links }: Found): void {
    for (const [link, target] of links) this.links.set(link, target);
  }

  open(path: string | undefined): string | undefined {
    const found = this.find(path);
    if (!found) return undefined;
    this.keepLinks(found);
    if (!this.shows(found.real)) this.paths.add(found.real);
    return found.real;
  }

  shows(real: string): boolean {
    for (const outer of this.paths) if (isInside(outer, real)) return true;
    return this.#limits.system.some((outer) => isInside(outer, real));
  }

  #lstat(path: string): Stats | undefined {
    if (this.#stats.has(path)) return this.#stats.get(path);
    const stats = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
    this.#stats.set(path, stats);
    return stats;
  }
}
