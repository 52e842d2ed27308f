import { fstatSync } from 'node:fs';
import { decodeText } from '../../base/decode-text.ts';
import { UsageError } from '../../base/errors.ts';

const FIRST_BYTE_MS = 2000;
const IDLE_MS = 10_000;
const MAX_BYTES = 16 * 1024 * 1024;

/** What was piped in. An input that stays open and silent is given up on, unless the user asked to wait for its end. */
export async function readPipedInput(waitForEnd: boolean): Promise<string> {
  if (!waitForEnd && fstatSync(0).isCharacterDevice()) return '';
  const chunks: Buffer[] = [];
  let size = 0;
  let timer: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, reject) => {
    const giveUpAfter = (ms: number): void => {
      clearTimeout(timer);
      if (waitForEnd) return;
      timer = setTimeout(() => {
        process.stderr.write(
          `Standard input was silent for ${ms / 1000} s, so going on. To wait for its end, add: -\n`,
        );
        resolve();
      }, ms);
    };
    giveUpAfter(FIRST_BYTE_MS);
    process.stdin.on('end', resolve).on('error', reject);
    process.stdin.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_BYTES)
        reject(new UsageError('The piped input is over 16 MB. Save it in the project, and name the file.'));
      chunks.push(chunk);
      giveUpAfter(IDLE_MS);
    });
  }).finally(() => {
    clearTimeout(timer);
    process.stdin.destroy();
  });
  return decodeText(Buffer.concat(chunks)).trimEnd();
}
