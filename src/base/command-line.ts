/** One word for a shell. */
export function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : inQuotes(word);
}

const inQuotes = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** The line that a shell would read as `argv`. A first word with `=` in it would otherwise set a variable. */
export function commandLine(argv: readonly string[]): string {
  return argv.map((word, index) => (index === 0 && word.includes('=') ? inQuotes(word) : quoted(word))).join(' ');
}
