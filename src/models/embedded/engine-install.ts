import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf, explainStorageError, Failure, ifExists, messageOf } from '../../base/errors.ts';
import { packageFile } from '../../base/installation.ts';
import type { Progress } from '../../protocol/progress.ts';
import { backendsFor, thisMachine } from './backends.ts';
import { withLock } from './process-lock.ts';

interface Lockfile {
  packages: Record<string, { version?: string; optional?: boolean; dependencies?: Record<string, string> }>;
}

const STAMP = 'installed';
// Without install scripts nothing is compiled, and nothing is fetched that the lock does not pin by hash.
const NPM_ARGUMENTS = ['ci', '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund', '--no-update-notifier'];

export function engineFolder(home: string): string {
  return join(home, 'engine');
}

function pinned(file: string): string {
  return readFileSync(packageFile('engine', file), 'utf8');
}

/** Names the engine that this version of bugbuster needs. */
export function engineVersion(): string {
  return createHash('sha256').update(pinned('package-lock.json')).digest('hex');
}

export function isEngineInstalled(home: string): boolean {
  const folder = engineFolder(home);
  return (
    ifExists(() => readFileSync(join(folder, STAMP), 'utf8')) === engineVersion() &&
    existsSync(join(folder, 'node_modules', 'node-llama-cpp'))
  );
}

/** Every backend is optional in the pinned lock. Making the wanted ones required lets npm leave out the other 650 MB. */
function writeManifests(folder: string, backends: readonly string[]): void {
  const manifest = JSON.parse(pinned('package.json')) as { dependencies: Record<string, string> };
  const lock = JSON.parse(pinned('package-lock.json')) as Lockfile;
  for (const backend of backends) {
    const entry = lock.packages[`node_modules/${backend}`];
    if (entry?.version === undefined) throw new Error(`${backend} is missing from the engine's lock`);
    entry.optional = false;
    manifest.dependencies[backend] = entry.version;
  }
  lock.packages[''] = { ...lock.packages[''], dependencies: manifest.dependencies };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'package-lock.json'), JSON.stringify(lock));
}

async function runNpm(folder: string, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
  // `npm run` exports the calling project's prefix, which would otherwise be installed into.
  const npm = promisify(execFile)('npm', [...NPM_ARGUMENTS, '--global=false', '--prefix', folder], {
    cwd: folder,
    env,
  });
  // Given the signal, execFile would reject while npm still writes to the folder that is about to be removed.
  const kill = (): boolean => npm.child.kill('SIGKILL');
  signal.addEventListener('abort', kill);
  try {
    await npm;
  } catch (error) {
    signal.throwIfAborted();
    if (codeOf(error) === 'ENOENT') {
      throw new Failure('The engine is installed with npm, which is not on the PATH. Install npm, then try again.');
    }
    const output = messageOf(error);
    const advice = output.includes('ENOSPC')
      ? 'The disk is full. Free some space, then try again.'
      : 'Check that `npm ping` reaches your registry, then try again.';
    throw new Failure(
      `npm could not install the engine:\n${output.trim().split('\n').slice(-8).join('\n')}\n${advice}`,
    );
  } finally {
    signal.removeEventListener('abort', kill);
  }
}

/** Installs node-llama-cpp into the home folder, whole or not at all. Does nothing where it is already there. */
export async function installEngine(
  home: string,
  onProgress: (progress: Progress) => void,
  signal: AbortSignal,
  env: NodeJS.ProcessEnv = process.env,
): Promise<void> {
  const machine = thisMachine();
  const backends = backendsFor(machine);
  if (backends.length === 0) {
    throw new Failure(
      `The embedded engine has no build for ${machine.platform} on ${machine.arch}. ` +
        'Run a model server such as Ollama or llama-server, and name it under `providers` in the configuration.',
    );
  }
  const onWait = (): void => onProgress({ label: 'Waiting for another bugbuster that is installing the engine' });
  const folder = engineFolder(home);
  const staging = `${folder}.partial`;
  try {
    await withLock(home, 'install-engine', { signal, onWait }, async () => {
      if (isEngineInstalled(home)) return;
      onProgress({ label: 'Installing the engine (node-llama-cpp)' });
      rmSync(staging, { recursive: true, force: true });
      mkdirSync(staging);
      try {
        writeManifests(staging, backends);
        await runNpm(staging, env, signal);
        writeFileSync(join(staging, STAMP), engineVersion());
        rmSync(folder, { recursive: true, force: true });
        renameSync(staging, folder);
      } finally {
        rmSync(staging, { recursive: true, force: true, maxRetries: 3 });
      }
    });
  } catch (error) {
    const explanation = error instanceof Failure ? undefined : explainStorageError(error);
    throw explanation === undefined ? error : new Failure(`The engine could not be installed. ${explanation}`);
  }
}
