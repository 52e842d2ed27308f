import type { Token } from './llama.ts';

const SHORTEST_MATCH = 3;
const LONGEST_MATCH = 16;
const LONGEST_GUESS = 7;

/**
 * Guesses how `history` goes on, from where its last tokens occurred before. Checking several tokens in one batch
 * costs little more than producing one, and a model that rewrites code mostly copies. A longer match earns a longer guess.
 */
export function guessContinuation(history: readonly Token[]): Token[] {
  const last = history.length - 1;
  let best = { at: 0, length: 0 };
  for (let at = last - 1; at >= 0 && best.length < LONGEST_MATCH; at--) {
    let length = 0;
    while (length < LONGEST_MATCH && length <= at && history[at - length] === history[last - length]) length++;
    if (length > best.length) best = { at, length };
  }
  if (best.length < SHORTEST_MATCH) return [];
  return history.slice(best.at + 1, best.at + 1 + (best.length < 6 ? 3 : LONGEST_GUESS));
}
