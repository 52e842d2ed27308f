import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { writeAtomically } from '../../base/atomic-write.ts';
import { thenKeepHeapSmall } from './small-heap.ts';

export interface Loader {
  /** As `require`, for a file of the bundle. */
  load(name: string): unknown;
  save(): void;
}

const SUM_BYTES = 20;
/** V8 makes a copy of code that does not start at a multiple of eight. */
const HEADER_BYTES = 48;
/** V8 compiles a function at its first call, so a cache is saved again after each of its first few runs. */
const GENERATIONS = 3;

const sum = (data: Uint8Array): Buffer => hash('sha1', data, 'buffer');

/**
 * Loads the bundle with V8's compiled code from earlier runs, which Node 20 does not keep by itself. V8 checks
 * neither that a cache is whole nor that it fits the source, so a file starts with a checksum of each, and then
 * its generation. `folder` must be one that no command can write to.
 */
export function cachingLoader(bundle: string, folder: string, variant: string): Loader {
  const modules = new Map<string, { exports: unknown }>();
  const savers: (() => void)[] = [];

  function load(name: string): unknown {
    if (!name.startsWith('./')) return thenKeepHeapSmall(() => require(name));
    const known = modules.get(name);
    if (known) return known.exports;
    const filename = join(bundle, name);
    const source = readFileSync(filename);
    const sourceSum = sum(source);
    // Without the hash in its name, a new build's cache takes the place of the old one's.
    const path = join(folder, `${variant}-${name.slice(2).replace(/(?:-.{8})?\.cjs$/, '')}.v8`);
    const cache = readCache(path, sourceSum);
    const wrapped = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
    const script = thenKeepHeapSmall(() => new Script(wrapped, { filename, cachedData: cache?.code }));
    const generation = cache && !script.cachedDataRejected ? cache.generation : 0;
    if (generation < GENERATIONS) {
      savers.push(() => {
        const code = thenKeepHeapSmall(() => script.createCachedData());
        writeAtomically(
          path,
          Buffer.concat([sourceSum, sum(code), Buffer.alloc(HEADER_BYTES - 2 * SUM_BYTES, generation + 1), code]),
        );
      });
    }
    const module = { exports: {} };
    modules.set(name, module);
    script.runInThisContext()(
      module.exports,
      Object.assign(load, { resolve: require.resolve }),
      module,
      filename,
      dirname(filename),
    );
    return module.exports;
  }

  function save(): void {
    try {
      // Not recursive: a run that did not make the home folder leaves none behind.
      if (savers.length > 0 && !existsSync(folder)) mkdirSync(folder, 0o700);
      for (const saver of savers) saver();
    } catch {
      // The cache only saves time.
    }
  }
  return { load, save };
}

function readCache(path: string, sourceSum: Buffer): { code: Buffer; generation: number } | undefined {
  try {
    const file = readFileSync(path);
    const code = file.subarray(HEADER_BYTES);
    const intact = file.subarray(0, 2 * SUM_BYTES).equals(Buffer.concat([sourceSum, sum(code)]));
    return intact ? { code, generation: file.readUInt8(2 * SUM_BYTES) } : undefined;
  } catch {
    return undefined;
  }
}
