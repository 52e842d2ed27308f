import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../base/atomic-write.ts';
import type { FixContext } from './context.ts';

/** Writes a patch under bugbuster's home, and gives its path. It applies with `git apply` at the project's top. */
export function keepPatch({ home, agent }: FixContext, diff: string): string {
  const folder = join(home, 'patches');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const path = join(folder, `${agent.conversation.id}-${Date.now().toString(36)}.patch`);
  writeAtomically(path, diff, 0o600);
  return path;
}
