import { Readable, Writable } from 'node:stream';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { bareEnvironment, type Options } from '../../../app/environment.ts';
import { serveEditor } from '../../acp/agent.ts';
import { guardAgainstCrashes } from '../crash-guard.ts';

/** Serves one editor over standard input and output, until it closes them or a signal comes. */
export async function acp(flags: Options): Promise<number> {
  // An editor starts this in any folder, and names a project with each conversation.
  const guard = guardAgainstCrashes(bareEnvironment({ dir: '/' }));
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(signal, () => stop.abort());
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
  await serveEditor(ndJsonStream(Writable.toWeb(process.stdout), input), flags, guard, stop.signal);
  return 0;
}
