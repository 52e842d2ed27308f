/** Scores texts from 0 to 1 by the pairs of letters that they share with `wanted`, in time linear in their length. */
export function similarityTo(wanted: string): (candidate: string) => number {
  const target = wanted.toLowerCase();
  const lastSeenIn = new Map<number, number>();
  for (let at = 0; at <= target.length; at++) lastSeenIn.set(pairAt(target, at), 0);
  let call = 0;
  return (candidate) => {
    const text = candidate.toLowerCase();
    let shared = 0;
    call++;
    for (let at = 0; at <= text.length; at++) {
      const pair = pairAt(text, at);
      if ((lastSeenIn.get(pair) ?? call) === call) continue;
      lastSeenIn.set(pair, call);
      shared++;
    }
    // Extra length costs little, because what is wanted may be only a part of the candidate.
    return shared / (lastSeenIn.size + Math.abs(text.length - target.length) / 4);
  };
}

/** The start and the end of the text count as letters, which gives short names enough pairs to compare. */
function pairAt(text: string, index: number): number {
  return ((text.charCodeAt(index - 1) & 0x7fff) << 15) | (text.charCodeAt(index) & 0x7fff);
}
