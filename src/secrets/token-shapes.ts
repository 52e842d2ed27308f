/** Credentials that can be told by their shape alone. Every repeat is bounded, so a scan takes linear time. */
const SHAPES = [
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/, // AWS access key
  /\bgh[pousr]_[A-Za-z0-9]{30,255}/, // GitHub
  /\bgithub_pat_\w{30,255}/,
  /\bglpat-[\w-]{20,255}/, // GitLab
  /\bsk-(?=[\w-]{0,255}\d)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,255}|[A-Za-z0-9]{20,255})/, // OpenAI, Anthropic
  /\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,255}/, // Stripe
  /\bxox[abeprs]-[A-Za-z0-9-]{10,255}/, // Slack
  /\bAIza[\w-]{35}/, // Google
  /\b(?:npm|hf)_[A-Za-z0-9]{30,255}/, // npm, Hugging Face
  /\bbbweb_[\w-]{32}/, // bugbuster's own web app
  /\bbbnode_[\w-]{43}/, // a bugbuster node
  /\bpypi-AgE[\w-]{40,400}/,
  /(?<![\w-])eyJ[\w-]{8,1000}\.eyJ[\w-]{8,4000}\.[\w-]{16,1000}/, // JSON Web Token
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

export function tokenShapes(): RegExp {
  return new RegExp([...SHAPES.map((shape) => shape.source), privateKeyShape()].join('|'), 'g');
}

export function hasTokenShape(text: string): boolean {
  return tokenShapes().test(text);
}
