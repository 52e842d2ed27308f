import { constants } from 'node:fs';
import type { RawPath } from '../../base/raw-path.ts';

/** What is at a path. */
export interface State {
  /** `st_mode`, type included; 0 where there is nothing. */
  mode: number;
  /** The id of the contents or of a link's target. For contents that were not copied: `?`, and then their stamp. */
  blob: string | null;
}

export interface Change {
  path: RawPath;
  before: State;
  after: State;
}

export const NOTHING: State = { mode: 0, blob: null };

export const isFolder = ({ mode }: State): boolean => (mode & constants.S_IFMT) === constants.S_IFDIR;
export const isFile = ({ mode }: State): boolean => (mode & constants.S_IFMT) === constants.S_IFREG;
export const isLink = ({ mode }: State): boolean => (mode & constants.S_IFMT) === constants.S_IFLNK;
export const isUncopied = ({ blob }: State): boolean => blob?.startsWith('?') ?? false;
export const isSame = (a: State, b: State): boolean => a.mode === b.mode && a.blob === b.blob;

export function reversed(changes: readonly Change[]): Change[] {
  return changes.map(({ path, before, after }) => ({ path, before: after, after: before })).reverse();
}

/** One change for each path, from its first state to its last, in the order of the paths. */
export function netChanges(changes: readonly Change[]): Change[] {
  const net = new Map<RawPath, Change>();
  for (const change of changes) net.set(change.path, { ...change, before: (net.get(change.path) ?? change).before });
  return [...net.values()]
    .filter(({ before, after }) => !isSame(before, after))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}
