import { attempt } from '../../base/errors.ts';

/** Node's `stripVTControlCharacters` takes quadratic time on an escape that is followed by `;#;#;#…`. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it is for
const COLOUR = /\x1b(?:\[[\d;:?]*[A-Za-z]|\(B)/g;

export function withoutColours(text: string): string {
  return text.replace(COLOUR, '');
}

/** Node names an ES module by its URL, in which a space or a letter outside ASCII is escaped. */
export function withPlainPaths(text: string): string {
  return text.replace(/file:\/\/(\/\S+)/g, (_, path: string) => attempt(() => decodeURIComponent(path)) ?? path);
}
