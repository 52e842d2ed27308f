import { clipLine, nextLineStart } from './lines.ts';
import { ripgrep } from './ripgrep.ts';

export interface NamedText {
  name: string;
  text: string;
}

const LINE_WIDTH = 240;
const BATCH_LENGTH = 1024 * 1024;
const BATCH_TEXTS = 128;

/** The first `most` lines that match, as `name:number:line`. Takes no more from `texts` than it needs. */
export async function findLines(
  texts: Iterable<NamedText>,
  pattern: string,
  most: number,
  signal: AbortSignal,
): Promise<string[]> {
  const hits: string[] = [];
  for (const batch of batches(texts)) {
    const locate = locator(batch);
    await ripgrep({
      // Only the place of a match is wanted, and `--max-columns` keeps a huge line out of the output.
      args: ['--text', '--encoding=none', '--column', '--max-columns=1', `--max-count=${most - hits.length}`].concat(
        '--regexp',
        pattern,
        '-',
      ),
      cwd: '/',
      input: batch.map(({ text }) => text).join(''),
      separator: '\n',
      signal,
      onRecord: (record) => {
        const [line = 0, column = 1] = record.split(':', 2).map(Number);
        hits.push(locate(line, column || 1));
      },
    });
    if (hits.length >= most) break;
  }
  return hits;
}

/** Groups of texts, each ending in a line break, for one run of ripgrep. */
function* batches(texts: Iterable<NamedText>): Generator<NamedText[]> {
  let batch: NamedText[] = [];
  let length = 0;
  for (const { name, text } of texts) {
    batch.push({ name, text: text === '' || text.endsWith('\n') ? text : `${text}\n` });
    length += text.length;
    if (length < BATCH_LENGTH && batch.length < BATCH_TEXTS) continue;
    yield batch;
    batch = [];
    length = 0;
  }
  if (batch.length > 0) yield batch;
}

/** Turns rising line numbers in the joined batch into hits. `column` counts bytes from 1. */
function locator(batch: NamedText[]): (line: number, column: number) => string {
  let index = 0;
  let offset = 0;
  let lineInText = 1;
  let lineInBatch = 1;
  return (line, column) => {
    for (let current = batch[index]; current; current = batch[index]) {
      if (offset === current.text.length) {
        [index, offset, lineInText] = [index + 1, 0, 1];
      } else if (lineInBatch < line) {
        offset = nextLineStart(current.text, offset);
        lineInBatch++;
        lineInText++;
      } else {
        const text = current.text.slice(offset, nextLineStart(current.text, offset) - 1);
        const focus = Buffer.from(text.slice(0, column)).toString('utf8', 0, column - 1).length;
        return `${current.name}:${lineInText}:${clipLine(text, LINE_WIDTH, focus)}`;
      }
    }
    throw new Error(`ripgrep reported line ${line}, past the end of its input`);
  };
}
