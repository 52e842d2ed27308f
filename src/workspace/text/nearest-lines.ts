import { similarityTo } from './similarity.ts';

const MIN_SIMILARITY = 0.3;
/** Shorter lines, such as a closing brace, recur too often to place anything. */
const MIN_TELLING_LENGTH = 6;

/**
 * The part of `lines` most like `wanted`, at most `count` lines long, as indexes.
 * Where it cannot all be shown, it starts just before the first line that differs.
 */
export function nearestLines(lines: string[], wanted: string, count: number): [start: number, end: number] | undefined {
  const needle = wanted.trim().split('\n').map(trim);
  const haystack = lines.map(trim);
  const first = placeByEqualLines(haystack, needle) ?? placeByLongestLine(haystack, needle);
  if (first === undefined) return undefined;
  const differing = needle.findIndex((line, index) => line !== haystack[first + index]);
  const start = Math.max(0, first - 1 + (needle.length + 2 > count ? Math.max(0, differing - 1) : 0));
  return [start, Math.min(lines.length, start + count, first + needle.length + 1)];
}

function trim(line: string): string {
  return line.trim();
}

/** Each line that is in both votes for where the needle would start. */
function placeByEqualLines(haystack: string[], needle: string[]): number | undefined {
  const indexes = new Map(needle.map((line, index) => [line, index]));
  const votes = new Map<number, number>();
  let best: number | undefined;
  let most = 0;
  for (const [at, line] of haystack.entries()) {
    const index = line.length < MIN_TELLING_LENGTH ? undefined : indexes.get(line);
    if (index === undefined) continue;
    const total = (votes.get(at - index) ?? 0) + line.length;
    votes.set(at - index, total);
    if (total > most) [best, most] = [at - index, total];
  }
  return best;
}

function placeByLongestLine(haystack: string[], needle: string[]): number | undefined {
  const longest = needle.reduce((a, b) => (b.length > a.length ? b : a));
  const score = similarityTo(longest);
  let best: number | undefined;
  let highest = MIN_SIMILARITY;
  for (const [at, line] of haystack.entries()) {
    const similarity = score(line);
    if (similarity > highest) [best, highest] = [at, similarity];
  }
  return best === undefined ? undefined : best - needle.indexOf(longest);
}
