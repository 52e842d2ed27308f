import { diffArrays } from 'diff';

/** The lines from `oldStart` up to `oldEnd` became those from `newStart` up to `newEnd`. Counted from 0. */
export interface LineChange {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** Finding the smallest diff is quadratic at worst. Past this, one large change stands in for it. */
const SEARCH_MILLISECONDS = 150;
const BLOCK = 4096;

/** How many items two sequences share at their start, and then how many of the rest at their end. */
export function commonEnds(before: ArrayLike<string>, after: ArrayLike<string>): [head: number, tail: number] {
  const shorter = Math.min(before.length, after.length);
  /** Long texts are first compared a block at a time, which is native work. */
  const shareBlock = (from: number, to?: number): boolean =>
    typeof before === 'string' && typeof after === 'string' && before.slice(from, to) === after.slice(from, to);
  let head = 0;
  while (head + BLOCK < shorter && shareBlock(head, head + BLOCK)) head += BLOCK;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (tail + BLOCK < shorter - head && shareBlock(-tail - BLOCK, -tail || undefined)) tail += BLOCK;
  while (tail < shorter - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  return [head, tail];
}

export function lineChanges(before: readonly string[], after: readonly string[]): LineChange[] {
  const [head, tail] = commonEnds(before, after);
  const whole = { oldStart: head, oldEnd: before.length - tail, newStart: head, newEnd: after.length - tail };
  const parts = diffArrays(before.slice(head, whole.oldEnd), after.slice(head, whole.newEnd), {
    timeout: SEARCH_MILLISECONDS,
  });
  if (parts === undefined) return [whole];
  const changes: LineChange[] = [];
  let oldAt = head;
  let newAt = head;
  for (const { added, removed, count } of parts) {
    const oldEnd = added ? oldAt : oldAt + count;
    const newEnd = removed ? newAt : newAt + count;
    if (added || removed) {
      const last = changes.at(-1);
      if (last?.oldEnd === oldAt && last.newEnd === newAt) Object.assign(last, { oldEnd, newEnd });
      else changes.push({ oldStart: oldAt, oldEnd, newStart: newAt, newEnd });
    }
    oldAt = oldEnd;
    newAt = newEnd;
  }
  return changes;
}
