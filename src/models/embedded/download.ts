import { createHash, type Hash } from 'node:crypto';
import { createReadStream, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { explainStorageError, Failure, ifExists, messageOf } from '../../base/errors.ts';
import type { Hub, HubFile } from './hub.ts';

const FRUITLESS_TRIES = 3;
const RETRY_MS = 400;
const STALL_MS = 120_000;

export function sizeOnDisk(path: string): number {
  return ifExists(() => statSync(path).size) ?? 0;
}

/**
 * Repeats a network job that fails or stalls. The job calls `advanced` whenever it has gained something, so a long
 * download on a poor line is given up only when several tries in a row bring nothing.
 */
export async function withRetries<T>(
  host: string,
  signal: AbortSignal,
  job: (signal: AbortSignal, advanced: (gained?: boolean) => void) => Promise<T>,
): Promise<T> {
  for (let failures = 0; ; ) {
    signal.throwIfAborted();
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(signal.reason);
    const stall = setTimeout(() => attempt.abort(new Error(`no data for ${STALL_MS / 1000} s`)), STALL_MS);
    signal.addEventListener('abort', abort);
    try {
      return await job(attempt.signal, (gained = true) => {
        if (gained) failures = 0;
        stall.refresh();
      });
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Failure || explainStorageError(error) !== undefined) throw error;
      if (++failures >= FRUITLESS_TRIES) {
        throw new Failure(
          `The download from ${host} failed (${messageOf(error) || String((error as { code?: string }).code)}). Check ` +
            'the connection, HTTPS_PROXY and HF_ENDPOINT, then run the command again: it carries on where it stopped.',
        );
      }
    } finally {
      clearTimeout(stall);
      signal.removeEventListener('abort', abort);
    }
    await sleep(RETRY_MS * failures);
  }
}

function newHash(file: HubFile): Hash {
  return file.hash.kind === 'sha256' ? createHash('sha256') : createHash('sha1').update(`blob ${file.size}\0`);
}

/** Completes `target`, and tells whether it then has the hub's hash. Bytes are hashed as they pass. */
async function complete(
  hub: Hub,
  file: HubFile,
  target: string,
  onBytes: (done: number) => void,
  signal: AbortSignal,
): Promise<boolean> {
  let hash = newHash(file);
  let done = 0;
  let furthest = sizeOnDisk(target);
  const output = await open(target, 'a');
  try {
    for await (const chunk of createReadStream(target, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
      signal.throwIfAborted();
      hash.update(chunk);
      done += chunk.length;
      onBytes(done);
    }
    await withRetries(hub.host, signal, async (attemptSignal, advanced) => {
      if (done >= file.size) return;
      const response = await hub.open(file, done, attemptSignal);
      if (response.statusCode === 200 && done > 0) {
        await output.truncate(0);
        hash = newHash(file);
        done = 0;
      }
      for await (const chunk of response as AsyncIterable<Buffer>) {
        const written = output.appendFile(chunk);
        hash.update(chunk);
        await written;
        done += chunk.length;
        if (done > file.size) return;
        advanced(done > furthest);
        furthest = Math.max(furthest, done);
        onBytes(done);
      }
      if (done < file.size) throw new Error('the file ended early');
    });
    await output.sync();
  } finally {
    await output.close();
  }
  return hash.digest('hex') === file.hash.hex;
}

/** Downloads a file to `target`, carrying on from what is there. When it resolves, `target` has the hub's hash. */
export async function download(
  hub: Hub,
  file: HubFile,
  target: string,
  onBytes: (done: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const resumed = sizeOnDisk(target) > 0;
  if (await complete(hub, file, target, onBytes, signal)) return;
  rmSync(target);
  // The damage may have been in the part that was kept from before.
  if (resumed) return download(hub, file, target, onBytes, signal);
  throw new Failure(
    `${file.path} from ${hub.host} does not match its published hash, and was deleted. It was damaged on the way, ` +
      'or has just been replaced. Run the command again.',
  );
}
