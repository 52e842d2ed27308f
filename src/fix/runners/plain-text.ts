import { attempt } from '../../base/errors.ts';

/** Node names an ES module by its URL, in which a space or a letter outside ASCII is escaped. */
export function withPlainPaths(text: string): string {
  return text.replace(/file:\/\/(\/\S+)/g, (_, path: string) => attempt(() => decodeURIComponent(path)) ?? path);
}
