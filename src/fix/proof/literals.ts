/** Source code with its comments gone, and `§0`, `§1` and so on in the place of its numbers and strings. */
export interface Skeleton {
  lines: string[];
  /** Each as it reads, without quotes, and the same for any spelling of a number. */
  literals: string[];
}

const STRING = /"(?:\\.|[^"\\\n]){0,300}"|'(?:\\.|[^'\\\n]){0,300}'|`[^`\n$]{0,300}`/.source;
const NUMBER = /(?<![\p{IDC}$.])\d[\w.]*/u.source;
const HASH_COMMENTS = /\.(?:py|rb|sh)$/;

function numberIn(token: string): string {
  const digits = token.replaceAll('_', '');
  const value = Number(digits);
  return String(Number.isNaN(value) ? Number.parseFloat(digits) : value);
}

/** A sign is no part of a number here, so `-7` holds the literal 7. */
export function skeletonOf(name: string, text: string): Skeleton {
  const comment = HASH_COMMENTS.test(name) ? '#.*' : '//.*|/\\*[^]*?(?:\\*/|$)';
  const literals: string[] = [];
  const code = text.replace(new RegExp(`(${STRING})|(${NUMBER})|${comment}|§`, 'gu'), (token, string, number) => {
    if (!string && !number) return '';
    return `§${literals.push(string ? token.slice(1, -1) : numberIn(token)) - 1}`;
  });
  const lines = code.split('\n').map((line) => line.trim().replace(/\s+/g, ' '));
  return { lines: lines.filter(Boolean), literals };
}

export function literalsIn(code: string, { literals }: Skeleton): string[] {
  return [...code.matchAll(/§(\d+)/g)].map(([, index]) => literals[Number(index)] ?? '');
}
