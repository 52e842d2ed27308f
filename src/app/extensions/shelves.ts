import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../environment.ts';

/** A folder of skills or commands. A `shared` one is among the project's ordinary files. */
export interface Shelf {
  folder: string;
  owner: 'user' | 'private' | 'shared';
}

/** Those that exist. The user's own comes first, so that a cloned project cannot take the place of an entry there. */
export function shelvesOf({ home, project }: Environment, kind: 'skills' | 'commands'): Shelf[] {
  const shelves: Shelf[] = [
    { folder: join(home, kind), owner: 'user' },
    { folder: join(project.root, '.bugbuster', kind), owner: 'private' },
    { folder: join(project.root, '.agents', kind), owner: 'shared' },
    { folder: join(project.root, '.claude', kind), owner: 'shared' },
  ];
  return shelves.filter(({ folder }) => existsSync(folder));
}
