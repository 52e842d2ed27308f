/** Credentials that can be told by their shape alone. Every repeat is bounded, so a scan takes linear time. */
const SHAPES = [
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/, // AWS access key
  /gh[pousr]_[A-Za-z0-9]{30,255}/, // GitHub
  /github_pat_\w{30,255}/,
  /glpat-[\w-]{20,255}/, // GitLab
  /sk-(?=[\w-]{0,255}\d)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,255}|[A-Za-z0-9]{20,255})/, // OpenAI, Anthropic
  /[sr]k_(?:live|test)_[A-Za-z0-9]{16,255}/, // Stripe
  /xox[abeprs]-[A-Za-z0-9-]{10,255}/, // Slack
  /AIza[\w-]{35}/, // Google
  /(?:npm|hf)_[A-Za-z0-9]{30,255}/, // npm, Hugging Face
  /bbweb_[\w-]{32}/, // bugbuster's own web app
  /bbnode_[\w-]{43}/, // a bugbuster node
  /pypi-AgE[\w-]{40,400}/,
  /eyJ(?<=(?:^|[^\w-]|\\[nrt]|%\w\w|\[[\d;]{0,20}m)eyJ)[\w-]{8,1000}\.eyJ[\w-]{8,4000}\.[\w-]{16,1000}/, // JSON Web Token
];

/** What lies between two lines of a key: a line break, and whatever a string literal, a comment or a diff adds. */
const KEY_BREAK = /(?:[\s"'`+,#>-]|\\[rn]){1,40}/;

function privateKeyShape(): string {
  const gap = KEY_BREAK.source;
  const field = String.raw`${gap}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{1,100}(?=[\r\n\\])`;
  const lastLine = `[A-Za-z0-9+/=]{1,15}(?=(?:${gap}=[A-Za-z0-9+/]{4})?${gap}-----END)`;
  const line = String.raw`${gap}(?:\d{1,9}[\t:] ?)?(?:[A-Za-z0-9+/=]{16,8000}|${lastLine})`;
  // The end line is optional: output is often cut before it.
  const footer = `(?:${gap}-----END [A-Z ]{0,40}-----)?`;
  return `-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:${field}){0,4}(?:${line}){1,200}${footer}`;
}

/** What ends in a letter or a digit and still parts two words: `\n` in JSON, `%3D` in a URL, a colour code. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds colour codes
const WORD_BREAK = /(?:^|\W|\\[nrt]|%[\dA-F]{2}|\x1b\[[\d;]*m)$/i;
const LONGEST_BREAK = 24;

/** Gives a function that says where the tokens in a text start and end. */
export function tokenFinder(): (text: string) => [start: number, end: number][] {
  const shapes = new RegExp([...SHAPES.map((shape) => shape.source), privateKeyShape()].join('|'), 'g');
  return (text) => {
    const found: [number, number][] = [];
    for (let match = shapes.exec(text); match; match = shapes.exec(text)) {
      const { index } = match;
      // Checked here, since looking behind at every character would slow the whole scan.
      const startsWord = text[index] === '-' || WORD_BREAK.test(text.slice(Math.max(0, index - LONGEST_BREAK), index));
      if (startsWord) found.push([index, shapes.lastIndex]);
      else shapes.lastIndex = index + 1;
    }
    return found;
  };
}

export function hasTokenShape(text: string): boolean {
  return tokenFinder()(text).length > 0;
}
