import { constants, mkdirSync, mkdtempSync, openSync, readSync, realpathSync } from 'node:fs';
import { type AddressInfo, type Server, Socket } from 'node:net';
import { dirname, isAbsolute, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { attempt, Failure } from '../base/errors.ts';
import type { Confinement } from '../protocol/confinement.ts';
import type { Service, ServiceSpec } from '../protocol/service.ts';
import { type Backend, type Job, NoSandbox, type Setting } from './backend.ts';
import { commandEnvironment } from './environment.ts';
import { listenHere } from './network/listeners.ts';
import { Network } from './network/network.ts';
import type { SandboxOptions } from './options.ts';
import { ProcessGroups } from './process-groups.ts';
import { removeScratch } from './scratch.ts';
import { ownFiles, serviceConfinement } from './service-view.ts';

const STDERR_BYTES = 16_384;
const LOOPBACK = { host: '127.0.0.1', port: 0 };
const PREPARE_MS = 30_000;
/** A backend gives a job one stream, for output. The other two are named pipes, and a first byte says they are open. */
const CONNECT = 'exec <"$TMPDIR/stdin" 2>"$TMPDIR/stderr" && rm "$TMPDIR"/std{in,err} && echo && exec "$@"';

/** Starts a program in a sandbox of its own, which shares no process, loopback or `/tmp` with commands. */
export async function startService(
  options: SandboxOptions,
  spec: ServiceSpec,
  startBackend: (setting: Setting) => Promise<Backend>,
): Promise<Service> {
  const { argv, shown } = ownFiles(spec.argv, options.env);
  const extra = [...shown, ...(spec.folders ?? [])];
  const confine = async (): Promise<Confinement> =>
    serviceConfinement(await options.confine([]), spec, extra, realpathSync.native(options.home));
  const confinement = await confine();
  options.logService(spec);

  mkdirSync(options.scratch, { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(join(options.scratch, 'service-'));
  const tmp = join(scratch, 'tmp');
  mkdirSync(tmp);
  // On PATH, a program is shown with the installation that it belongs to.
  const [program = ''] = argv;
  const folders = [options.env.PATH ?? '/usr/bin:/bin', ...(isAbsolute(program) ? [dirname(program)] : [])];
  const env = { ...options.env, PATH: folders.join(':') };

  let backend: Backend | undefined;
  let network: Network | undefined;
  let listener: Server | undefined;
  const close = async (): Promise<void> => {
    listener?.close();
    network?.close();
    await backend?.close();
    attempt(() => removeScratch(scratch));
  };
  try {
    backend = options.container
      ? new ProcessGroups(commandEnvironment(env, [], tmp), tmp)
      : await startBackend({ ...options, confinement, scratch, env, passEnv: [], shareNetwork: false });
    network = new Network(backend, { ...options.network, allowedHosts: options.container ? [] : (spec.hosts ?? []) });
    const job: Job = { argv: ['bash', '--norc', '-c', CONNECT, spec.name, ...argv], cwd: spec.cwd, env: spec.env };
    if (spec.furnish) {
      [listener] = (await backend.listen?.([LOOPBACK])) ?? [await listenHere(LOOPBACK)];
      if (!listener) throw new Failure(`No port could be opened in the sandbox of ${spec.name}. Try again.`);
      job.env = { ...job.env, ...spec.furnish({ listener, tmp: backend.tmp, hostTmp: tmp }) };
      job.ports = [(listener.address() as AddressInfo).port];
    }
    const running = await launch(backend, await network.equip(job), tmp, close);
    return {
      ...running,
      isCurrent: async () => running.stdin.writable && (await confine()).key === confinement.key,
      pause: backend.pause.bind(backend),
    };
  } catch (error) {
    await close();
    throw error instanceof NoSandbox ? new Failure(`${spec.name} runs only in a sandbox. ${error.message}`) : error;
  }
}

async function launch(
  backend: Backend,
  job: Job,
  tmp: string,
  close: () => Promise<void>,
): Promise<Omit<Service, 'isCurrent' | 'pause'>> {
  const pipes = { argv: ['mkfifo', 'stdin', 'stderr'], cwd: backend.tmp };
  if ((await backend.run(pipes, () => {}, AbortSignal.timeout(PREPARE_MS))).code !== 0)
    throw new Failure('mkfifo failed in the sandbox. Check that it is on PATH, and that the disk is not full.');
  // Opened before the program runs, so it cannot have put anything else in their place.
  const open = (name: string): number => openSync(join(tmp, name), constants.O_RDWR | constants.O_NONBLOCK);
  const stdin = new Socket({ fd: open('stdin'), readable: false }).on('error', () => {});
  const stderrFd = open('stderr');
  let complaints = Buffer.alloc(0);
  const complain = (chunk: Buffer): void => {
    complaints = Buffer.concat([complaints, chunk]).subarray(-STDERR_BYTES);
  };
  const stderr = new Socket({ fd: stderrFd, writable: false }).on('error', () => {}).on('data', complain);

  const stdout = new PassThrough();
  const stopper = new AbortController();
  let onConnected: (() => void) | undefined;
  const connected = new Promise<void>((resolve) => {
    onConnected = resolve;
  });
  const onOutput = (chunk: Buffer): void => {
    stdout.write(Buffer.from(chunk.subarray(onConnected ? 1 : 0)));
    onConnected?.();
    onConnected = undefined;
  };
  const ended = backend
    .run(job, onOutput, stopper.signal)
    .catch(() => ({ code: 126 }))
    .then(async ({ code }) => {
      const rest = Buffer.alloc(4 * STDERR_BYTES);
      complain(rest.subarray(0, attempt(() => readSync(stderrFd, rest)) ?? 0));
      for (const pipe of [stdin, stderr]) pipe.destroy();
      stdout.end();
      await close();
      return { code, stderr: complaints.toString() };
    });
  await Promise.race([connected, ended]);
  const stop = async (): Promise<void> => {
    // At once, and without thawing it: a frozen service must not get to write on its way out.
    await backend.close();
    stopper.abort();
    await ended;
  };
  return { stdin, stdout, ended, stop };
}
