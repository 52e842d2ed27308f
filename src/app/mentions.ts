import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { attempt } from '../base/errors.ts';
import { findFiles } from '../workspace/text/find-files.ts';
import type { Parts } from './assemble.ts';
import type { Environment } from './environment.ts';
import { loadImages } from './load-images.ts';
import type { Task } from './session.ts';

const MAX_LISTED = 100_000;
const MAX_ATTACHED = 20;
const LIST_MS = 10_000;
const IMAGE = /\.(?:png|jpe?g|gif|webp)$/i;
/** A word as a shell would take it, which is how terminals write the path of a dropped file. */
const WORD = /(?<!\S)(@?)(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\.|[^\s\\])+))/g;

/** The files that a prompt may mention, relative to the working folder. None is ignored by git, or a secret. */
export async function mentionableFiles({ workspace, trail, project }: Parts): Promise<string[]> {
  await workspace.survey();
  trail.record({ kind: 'tool', name: 'search', detail: 'names for @', risk_level: 0, approval: 'user', result: 'ok' });
  const query = { folder: project.cwd, glob: undefined, pattern: undefined, maxFileSize: 0, most: MAX_LISTED };
  const { paths } = await findFiles(workspace.access, query, AbortSignal.timeout(LIST_MS));
  return paths.map(workspace.access.display);
}

/** What goes with a prompt: each `@file` that exists, and each image named with `@` or by a path from `/`, `~/` or `./`. */
export function attachmentsIn(text: string, { project, env }: Environment): Pick<Task, 'files' | 'images'> {
  const files = new Set<string>();
  const images = new Set<string>();
  const absolute = (name: string): string =>
    resolve(
      project.cwd,
      name.replace(/^~(?=\/)/, () => env.HOME ?? homedir()),
    );
  for (const [, at, double, single, bare] of text.matchAll(WORD)) {
    const word = double ?? single ?? bare?.replace(/\\(.)/g, '$1') ?? '';
    if (!at && !/^(?:~|\.\.?)?\//.test(word)) continue;
    const name = [word, word.replace(/[.,:;!?)]{1,3}$/, '')].find(
      (candidate) => candidate && attempt(() => statSync(absolute(candidate))),
    );
    if (name && IMAGE.test(name)) images.add(absolute(name));
    else if (name && at) files.add(name);
  }
  return { files: [...files].slice(0, MAX_ATTACHED), images: images.size > 0 ? loadImages([...images]) : undefined };
}
