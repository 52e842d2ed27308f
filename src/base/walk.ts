import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from './errors.ts';

/** The entries below a folder, shallowest first. It follows no link, and enters the folders that `enters` accepts. */
export function* walk(top: string, enters: (name: string) => boolean): Generator<[path: string, entry: Dirent]> {
  const folders = [top];
  for (const folder of folders) {
    for (const entry of attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && enters(entry.name)) folders.push(path);
      yield [path, entry];
    }
  }
}
