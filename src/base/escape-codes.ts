/** ECMA-48's control sequences, its strings such as a link or a title, and its short escapes. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it is for
const ESCAPE_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])/g;

/** Node's `stripVTControlCharacters` takes quadratic time on an escape that is followed by `;#;#;#…`. */
export function withoutEscapeCodes(text: string): string {
  return text.replace(ESCAPE_CODE, '');
}
