import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicMs } from '../../../base/clock.ts';
import { messageOf } from '../../../base/errors.ts';
import { type Delta, ModelError } from '../../wire.ts';
import {
  buildOf,
  type ClientMessage,
  connectToHost,
  HEARTBEAT_MS,
  HOST_LOCK,
  type Job,
  SOCKET_NAME,
  sendLine,
} from '../host-protocol.ts';
import { type Release, tryKernelLock } from '../process-lock.ts';
import { Engine } from './engine.ts';

const FIRST_CLIENT_SECONDS = 10;

/** Waits for a host that is starting or leaving. Gives `undefined` once another is listening, or the home is gone. */
async function becomeTheHost(home: string): Promise<Release | undefined> {
  while (existsSync(home)) {
    const release = await tryKernelLock(home, HOST_LOCK);
    if (release) return release;
    const other = await connectToHost(home);
    if (other) return undefined;
    await sleep(50);
  }
  return undefined;
}

/** Runs the jobs of all clients in order of arrival, and knows when there is no more reason to stay. */
class Host {
  readonly #engine: Engine;
  readonly #clients = new Set<Socket>();
  #queue: Promise<void> = Promise.resolve();
  #jobs = 0;
  #idleSeconds = FIRST_CLIENT_SECONDS;
  #lastBusy = monotonicMs();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get busy(): boolean {
    return this.#jobs > 0 || this.#clients.size > 0;
  }

  get idleTooLong(): boolean {
    return !this.busy && monotonicMs() - this.#lastBusy >= this.#idleSeconds * 1000;
  }

  accept(socket: Socket, build: string, retire: () => void): void {
    this.#clients.add(socket);
    socket.on('close', () => this.#clients.delete(socket));
    const lines = createInterface({ input: socket }).on('error', () => {});
    lines.once('line', (line) => {
      try {
        const message = JSON.parse(line) as ClientMessage;
        if (message.type === 'run') {
          this.#idleSeconds = message.idleSeconds;
          this.#enqueue(socket, message.job);
          return;
        }
        retire();
      } catch {
        // A client that was cancelled while it sent leaves half a line.
      }
      socket.destroy();
    });
    sendLine(socket, { type: 'hello', build, pid: process.pid });
  }

  #enqueue(socket: Socket, job: Job): void {
    const cancel = new AbortController();
    socket.on('close', () => cancel.abort());
    let producing = false;
    const beat = (): void =>
      sendLine(socket, producing ? { type: 'heartbeat' } : { type: 'delta', delta: { type: 'alive' } });
    const heartbeat = setInterval(beat, HEARTBEAT_MS);
    const onDelta = (delta: Delta): void => {
      producing = true;
      sendLine(socket, { type: 'delta', delta });
    };
    beat();
    this.#jobs++;
    this.#queue = this.#queue.then(async () => {
      try {
        cancel.signal.throwIfAborted();
        sendLine(socket, { type: 'reply', reply: await this.#engine.run(job, onDelta, cancel.signal) });
      } catch (error) {
        const known = error instanceof ModelError;
        if (!known && !cancel.signal.aborted) console.error(error);
        const message = known
          ? error.message
          : `The engine failed: ${messageOf(error)}. Try again, or try another model.`;
        sendLine(socket, { type: 'error', message, fault: known ? error.fault : { kind: 'fatal' } });
      } finally {
        clearInterval(heartbeat);
        socket.end();
        this.#jobs--;
        this.#lastBusy = monotonicMs();
      }
    });
  }
}

/** Serves until it is idle, retired or homeless. Its files are named from the working folder, however long its path. */
export async function serve(home: string, script: string): Promise<void> {
  const build = buildOf(script);
  const release = await becomeTheHost(home);
  if (!release) return;
  const engine = new Engine(home, process.env);
  const host = new Host(engine);
  let leaving = false;
  const retire = (): void => {
    if (!leaving) server.close();
    leaving = true;
  };
  const server = createServer((socket) => host.accept(socket, build, retire));
  rmSync(SOCKET_NAME, { force: true });
  writeFileSync('engine.pid', String(process.pid));
  await once(server.listen(SOCKET_NAME), 'listening');
  process.once('SIGTERM', () => (host.busy ? process.exit(143) : retire()));

  while (!leaving || host.busy) {
    await sleep(leaving ? 20 : 250);
    // With the home deleted, no client can come, and there is nowhere to save to.
    if (!existsSync('engine.pid') || !existsSync(home)) return;
    if (host.idleTooLong) retire();
  }
  await engine.unload();
  rmSync('engine.pid', { force: true });
  release();
}
