import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { CallFinder } from '../recovery/call-finder.ts';
import { type Delta, ModelError, type ModelFacts, type Reply, WEAK_BELOW_PARAMETERS, type Wire } from '../wire.ts';
import { isEngineInstalled } from './engine-install.ts';
import { hostScript, howToEndHost, logPath, reachHost } from './host-launcher.ts';
import {
  buildOf,
  type ClientMessage,
  connectToHost,
  HEARTBEAT_MS,
  HOST_LOCK,
  type HostMessage,
  sendLine,
} from './host-protocol.ts';
import { fileFacts } from './model-facts.ts';
import { promptCacheFolder } from './model-store.ts';
import { withLock } from './process-lock.ts';

export interface EmbeddedOptions {
  home: string;
  modelPath: string;
  /** At most what the model was trained for. */
  window?: number;
  env?: NodeJS.ProcessEnv;
  /** How many heartbeats in a row the host may miss before it counts as frozen. */
  patience?: number;
  /** Called before a host is started. It throws to forbid that. */
  recordProgram(argv: readonly string[]): void;
}

interface Exchange {
  home: string;
  patience: number;
  message: ClientMessage;
  onDelta: (delta: Delta) => void;
  signal: AbortSignal;
}

/** Larger windows cost memory, and take longer to fill than a local machine can wait. */
const DEFAULT_WINDOW = 32_768;
const DEFAULT_IDLE_SECONDS = 900;
const DEFAULT_PATIENCE = 60;
const HANDSHAKES = 5;

/** Gives `undefined` where the host was on its way out or of another build, and so never saw the job. */
function exchange(socket: Socket, { home, patience, message, onDelta, signal }: Exchange): Promise<Reply | undefined> {
  let pid: number | undefined;
  let missed = 0;
  let watchdog: NodeJS.Timeout;
  let abort: () => void;
  return new Promise<Reply | undefined>((settle, reject) => {
    abort = () => reject(signal.reason);
    signal.addEventListener('abort', abort);
    signal.throwIfAborted();
    // Ticks are counted, not time, so a client that was itself suspended does not blame the host.
    watchdog = setInterval(() => {
      if (++missed > patience)
        reject(new ModelError(`The engine process has stopped answering. ${howToEndHost(home)}`));
    }, HEARTBEAT_MS);

    const receive = (received: HostMessage): void => {
      missed = 0;
      if (received.type === 'hello') {
        const same = received.build === buildOf(hostScript());
        if (same) pid = received.pid;
        sendLine(socket, same ? message : { type: 'retire' });
      } else if (received.type === 'delta') onDelta(received.delta);
      else if (received.type === 'reply') settle(received.reply);
      else if (received.type === 'error') reject(new ModelError(received.message, received.fault));
    };
    const lines = createInterface({ input: socket }).on('error', () => {});
    lines.on('line', (line) => {
      // A host that dies can leave half a line, which arrives only once the stream has ended.
      if (signal.aborted || socket.readableEnded) return;
      try {
        receive(JSON.parse(line) as HostMessage);
      } catch (error) {
        reject(error);
      }
    });
    socket.on('close', () => {
      if (pid === undefined) return settle(undefined);
      const advice = `If memory ran out, choose a smaller model or context_window. Its log is ${logPath(home)}.`;
      reject(
        new ModelError(`The engine process (${pid}) ended before it had replied. ${advice}`, {
          kind: 'transient',
          deadEngineLog: logPath(home),
        }),
      );
    });
  }).finally(() => {
    clearInterval(watchdog);
    signal.removeEventListener('abort', abort);
    socket.destroy();
  });
}

function idleSeconds(env: NodeJS.ProcessEnv): number {
  const seconds = Number(env.BUGBUSTER_ENGINE_IDLE || DEFAULT_IDLE_SECONDS);
  if (Number.isFinite(seconds) && seconds >= 0) return seconds;
  throw new ModelError('BUGBUSTER_ENGINE_IDLE is not a number of seconds. Set it to one, such as 900, or unset it.');
}

/** A model on this machine, run by a host process that stays warm between commands. */
export function embeddedWire(options: EmbeddedOptions): Wire {
  const { env = process.env, patience = DEFAULT_PATIENCE } = options;
  const home = resolve(options.home);
  const modelPath = resolve(options.modelPath);
  const closing = new AbortController();

  async function describe(): Promise<ModelFacts & { window: number }> {
    const { trainedWindow, parameters } = await fileFacts(home, modelPath);
    return {
      window: Math.min(trainedWindow, options.window ?? DEFAULT_WINDOW),
      tools: parameters < WEAK_BELOW_PARAMETERS ? 'weak' : 'native',
      continues: true,
      images: false,
    };
  }

  return {
    describe,
    async stream(request, onDelta, callersSignal) {
      const signal = AbortSignal.any([callersSignal, closing.signal]);
      const { window } = await describe();
      if (!isEngineInstalled(home)) {
        throw new ModelError('The engine is missing or out of date. `bugbuster models pull` with a model installs it.');
      }
      const message: ClientMessage = {
        type: 'run',
        job: { modelPath, window, request },
        idleSeconds: idleSeconds(env),
      };
      for (let handshake = 0; handshake < HANDSHAKES; handshake++) {
        const socket = await reachHost(home, env, options.recordProgram, signal);
        const finder = new CallFinder(request, false, onDelta);
        const sort = (delta: Delta): void => (delta.type === 'text' ? finder.push(delta.text) : onDelta(delta));
        const reply = await exchange(socket, { home, patience, message, onDelta: sort, signal });
        if (!reply) continue;
        // The grammar begins at the tag, which a model may leave out.
        const { text, calls } = finder.end();
        return {
          ...reply,
          text,
          calls: reply.calls.length > 0 ? reply.calls : calls.map((call) => ({ id: '', ...call })),
        };
      }
      throw new ModelError(
        'Another version of bugbuster keeps replacing the engine process. Let it finish, or give it its own BUGBUSTER_HOME.',
        { kind: 'transient' },
      );
    },
    close() {
      closing.abort();
    },
  };
}

/** Asks the warm host, if there is one, to finish its queue and exit, and waits until it has. */
export async function stopEngine(home: string, signal: AbortSignal): Promise<void> {
  const socket = await connectToHost(resolve(home));
  if (socket) sendLine(socket.resume(), { type: 'retire' });
  try {
    await withLock(home, HOST_LOCK, { signal, onWait: () => {} }, async () => {});
  } finally {
    socket?.destroy();
  }
}

/** Deletes every saved prompt state. They hold the words of conversations, so deleting one of those calls for this. */
export async function forgetPrompts(home: string, signal: AbortSignal): Promise<void> {
  await stopEngine(home, signal);
  rmSync(promptCacheFolder(home), { recursive: true, force: true });
}
