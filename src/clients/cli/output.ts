import { writeSync } from 'node:fs';
import { attempt, codeOf } from '../../base/errors.ts';
import { sleepSync } from '../../base/sleep-sync.ts';
import type { Emit } from '../../protocol/events.ts';

const PAUSE_MS = 2;
const MAX_HELD = 64 * 1024;

/**
 * Writes to standard output before it returns. `process.stdout` would queue in memory what a slow reader has not
 * taken, and lose it at exit.
 */
export function print(text: string, fd = 1): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // The reader has gone, as `head` does. Work that is under way still ends in good order.
      if (codeOf(error) === 'EPIPE' || codeOf(error) === 'EIO') return;
      if (codeOf(error) !== 'EAGAIN') throw error;
      sleepSync(PAUSE_MS);
    }
  }
}

export function printJson(value: unknown): void {
  print(`${JSON.stringify(value)}\n`);
}

/** Prints events as JSON. Those of one moment go out in one write, once the work that they tell of is on its way. */
export function eventPrinter(): { add: Emit; flush(): void } {
  let held = '';
  const flush = (): void => {
    const text = held;
    held = '';
    print(text);
  };
  const add: Emit = (event) => {
    // If the output cannot be written, the next write that is not put off says so.
    if (held === '') setImmediate(() => attempt(flush));
    held += `${JSON.stringify(event)}\n`;
    // A tool may keep this thread busy.
    if (event.type === 'tool.started' || event.type === 'result' || held.length > MAX_HELD) flush();
  };
  return { add, flush };
}

/** Rows of cells, in columns. */
export function printTable(rows: readonly string[][]): void {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    print(`${cells.join('  ').trimEnd()}\n`);
  }
}
