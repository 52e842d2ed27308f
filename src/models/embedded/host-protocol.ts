import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { join } from 'node:path';
import { codeOf } from '../../base/errors.ts';
import type { Delta, ModelFault, ModelRequest, Reply } from '../wire.ts';
import { engineVersion } from './engine-install.ts';

export interface Job {
  modelPath: string;
  window: number;
  request: ModelRequest;
}

/**
 * One connection carries one of these, as a line of JSON, after the host's `hello`. Closing it cancels the job.
 * `hello` and `retire` pass between different builds, so their shapes must never change.
 */
export type ClientMessage = { type: 'run'; job: Job; idleSeconds: number } | { type: 'retire' };

export type HostMessage =
  | { type: 'hello'; build: string; pid: number }
  | { type: 'heartbeat' }
  | { type: 'delta'; delta: Delta }
  | { type: 'reply'; reply: Reply }
  | { type: 'error'; message: string; fault: ModelFault };

export const SOCKET_NAME = 'engine.sock';
export const HEARTBEAT_MS = 1000;
/** Held for as long as a host runs, so that a home never has two. */
export const HOST_LOCK = 'engine-host';
/** `sun_path` holds 104 bytes on macOS and 108 on Linux, and a longer path is silently cut. */
const MAX_SOCKET_PATH = 100;

export function runFolder(home: string): string {
  return join(home, 'run');
}

/** Tells hosts apart by their code and their engine. */
export function buildOf(hostScript: string): string {
  return createHash('sha256').update(readFileSync(hostScript)).update(engineVersion()).digest('hex');
}

export function sendLine(socket: Socket, message: ClientMessage | HostMessage): void {
  // JSON leaves these two as they are, and newer versions of `readline` end a line at them.
  const line = JSON.stringify(message).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
  if (socket.writable) socket.write(`${line}\n`);
}

function connectTo(path: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const socket = createConnection(path, () => resolve(socket));
    socket.on('error', (error) => {
      if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'].includes(codeOf(error) ?? '')) resolve(undefined);
      else reject(error);
    });
  });
}

/** Connects to a home's host, or gives `undefined` where none is listening. */
export async function connectToHost(home: string): Promise<Socket | undefined> {
  const path = join(runFolder(home), SOCKET_NAME);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return connectTo(path);
  // The socket stays in the home folder, and is reached by a short link in a fresh private one. TMPDIR may be long too.
  const shortcut = mkdtempSync('/tmp/bugbuster-');
  try {
    symlinkSync(path, join(shortcut, SOCKET_NAME));
    return await connectTo(join(shortcut, SOCKET_NAME));
  } finally {
    rmSync(shortcut, { recursive: true });
  }
}
