import { closest, distance } from 'fastest-levenshtein';

/** The known name that a mistyped one most likely means, if any is close. */
export function nearestName(typed: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const word = typed.slice(0, 100);
  const best = closest(word, known);
  return distance(word, best) <= Math.max(2, best.length / 2) ? best : known.find((name) => name.includes(word));
}
