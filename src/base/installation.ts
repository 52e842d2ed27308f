import { join } from 'node:path';

/** A file that ships in the package, by its path from the package's root. Every bundle lies directly in `dist/`. */
export function packageFile(...parts: string[]): string {
  return join(import.meta.dirname, '..', ...parts);
}
