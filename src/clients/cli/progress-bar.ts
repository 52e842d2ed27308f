import { formatBytes } from '../../base/byte-size.ts';
import type { Progress } from '../../protocol/progress.ts';
import { inert } from './terminal-text.ts';

const WIDTH = 20;

export interface ProgressBar {
  update(progress: Progress): void;
  /** Ends the bar's line, if one is open. */
  finish(): void;
}

/** One line that is redrawn in a terminal; elsewhere a line for each tenth. */
export function progressBar(stream: NodeJS.WriteStream): ProgressBar {
  let shown = '';
  let label = '';
  const finish = (): void => {
    if (shown && stream.isTTY) stream.write('\n');
    shown = '';
  };
  const update = (progress: Progress): void => {
    if (progress.label !== label) finish();
    label = progress.label;
    const share = progress.total ? Math.min(1, (progress.done ?? 0) / progress.total) : undefined;
    const percent = Math.floor((share ?? 0) * (stream.isTTY ? 100 : 10)) * (stream.isTTY ? 1 : 10);
    const bar = '#'.repeat(Math.floor((percent * WIDTH) / 100)).padEnd(WIDTH, '-');
    const figures = share === undefined ? '' : ` [${bar}] ${percent}% of ${formatBytes(progress.total ?? 0)}`;
    const room = stream.isTTY ? Math.max(10, (stream.columns || 80) - figures.length - 1) : undefined;
    const line = inert(label).slice(0, room) + figures;
    if (line !== shown) stream.write(stream.isTTY ? `\r\x1b[K${line}` : `${line}\n`);
    shown = line;
  };
  return { update, finish };
}
