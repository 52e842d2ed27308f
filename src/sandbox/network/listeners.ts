import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer, Server } from 'node:net';
import { Failure } from '../../base/errors.ts';
import type { Backend, Endpoint } from '../backend.ts';

const TIMEOUT_MS = 30_000;

/** The last message waits until every socket has been acknowledged, so that the channel is empty for the next time. */
const HAND_OVER = `(async () => {
  for (const [index, endpoint] of JSON.parse(process.argv[1]).entries()) {
    const server = require('net').createServer();
    const bound = await new Promise((resolve) => server.on('error', () => resolve(false)).listen(endpoint, () => resolve(true)));
    if (bound) await new Promise((resolve) => process.send(index, server, resolve));
  }
  process.send('done', () => process.exit());
})()`;

/**
 * Opens listening sockets inside a sandbox's network namespace, and brings them out over the channel of `sandbox`.
 * A socket stays in the namespace where it was made, so bugbuster then accepts commands' connections itself: no relay
 * is left inside for a command to kill or take over. Background jobs must stand still meanwhile.
 */
export async function listenInside(
  backend: Backend,
  sandbox: ChildProcess,
  channel: number,
  endpoints: readonly Endpoint[],
): Promise<(Server | undefined)[]> {
  const servers: (Server | undefined)[] = [];
  const onMessage = (index: unknown, handle: unknown): void => {
    if (typeof index === 'number' && handle instanceof Server) servers[index] = handle;
  };
  const argv = [realpathSync.native(process.execPath), '-e', HAND_OVER, JSON.stringify(endpoints)];
  const job = { argv, cwd: '/', env: { NODE_CHANNEL_FD: String(channel), NODE_OPTIONS: '' } };
  let output = '';
  const onOutput = (chunk: Buffer): void => {
    output = (output + chunk.toString()).slice(-300);
  };
  sandbox.on('message', onMessage);
  const { code } = await backend
    .run(job, onOutput, AbortSignal.timeout(TIMEOUT_MS))
    .finally(() => sandbox.off('message', onMessage));
  if (code === 0) return servers;
  for (const server of servers) server?.close();
  throw new Failure(`The way to the allowed hosts could not be opened in the sandbox (${output.trim() || code}).`);
}

/** For a sandbox that shares this machine's loopback. */
export async function listenHere(endpoint: Endpoint): Promise<Server> {
  const server = createServer().listen(endpoint);
  await once(server, 'listening');
  return server;
}
