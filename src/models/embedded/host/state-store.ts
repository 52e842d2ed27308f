import {
  createReadStream,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { ifExists } from '../../../base/errors.ts';
import type { Sequence, Token } from './llama.ts';

export interface SavedState {
  path: string;
  tokens: Token[];
}

/** llama.cpp starts a sequence file with a magic number, a version and a count of the tokens that follow. */
const PREAMBLE_BYTES = 12;
const MAX_TOKENS = 1 << 22;
const MAX_FILES = 32;

async function readTokens(path: string): Promise<Token[]> {
  const file = await open(path);
  try {
    const { buffer } = await file.read(Buffer.alloc(PREAMBLE_BYTES), 0, PREAMBLE_BYTES, 0);
    const tokens = new Int32Array(Math.min(MAX_TOKENS, buffer.readUInt32LE(8)));
    await file.read(tokens, 0, tokens.byteLength, PREAMBLE_BYTES);
    return Array.from(tokens);
  } finally {
    await file.close();
  }
}

/** It ends a file's name. llama.cpp aborts the process on a file that is cut short, and trusts any other damage. */
async function checksum(path: string): Promise<string> {
  let sum = 0;
  let bytes = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    sum = crc32(chunk, sum);
    bytes += chunk.length;
  }
  return `${bytes}-${sum.toString(16)}`;
}

/** Evaluated prompts on disk. It is only a cache: whatever goes wrong here costs time, and never a reply. */
export class StateStore {
  readonly #folder: string;
  readonly #prefix: string;
  readonly #budget: number;
  #states: SavedState[] = [];

  /** `key` names the model and the engine, since a state that is loaded into any other can crash the process. */
  constructor(folder: string, key: string, budgetBytes: number) {
    this.#folder = folder;
    this.#prefix = join(folder, `v1-${key}-`);
    this.#budget = budgetBytes;
  }

  get states(): readonly SavedState[] {
    return this.#states;
  }

  async open(): Promise<void> {
    try {
      this.#trim();
      for (const { path } of this.#files()) {
        if (path.startsWith(this.#prefix)) this.#states.push({ path, tokens: await readTokens(path) });
      }
    } catch (error) {
      console.error('Saved prompt states could not be listed:', error);
    }
  }

  async save(sequence: Sequence): Promise<void> {
    const partial = join(this.#folder, 'partial');
    try {
      mkdirSync(this.#folder, { recursive: true });
      const { bavail, bsize } = statfsSync(this.#folder);
      // The last of the disk is left to the user's work.
      if (this.#budget === 0 || bavail * bsize < this.#budget * 2) return;
      const { fileSize } = await sequence.saveStateToFile(partial);
      if (fileSize > this.#budget) return;
      const path = this.#prefix + (await checksum(partial));
      renameSync(partial, path);
      this.#states.push({ path, tokens: sequence.contextTokens });
      this.#trim();
    } catch (error) {
      console.error('The prompt state could not be saved:', error);
    } finally {
      ifExists(() => rmSync(partial, { force: true }));
    }
  }

  /** A file that turns out to be damaged is deleted, and nothing of it reaches the sequence. */
  async restore(state: SavedState, sequence: Sequence): Promise<void> {
    try {
      if (state.path !== this.#prefix + (await checksum(state.path))) throw new Error('its checksum is wrong');
      await sequence.clearHistory();
      await sequence.loadStateFromFile(state.path, { acceptRisk: true });
      utimesSync(state.path, new Date(), new Date());
    } catch (error) {
      console.error('A saved prompt state could not be loaded:', error);
      this.#states = this.#states.filter((other) => other !== state);
      rmSync(state.path, { force: true });
    }
  }

  /** The most recently used first. */
  #files(): { path: string; size: number }[] {
    return (ifExists(() => readdirSync(this.#folder)) ?? [])
      .map((name) => ({ path: join(this.#folder, name), stats: statSync(join(this.#folder, name)) }))
      .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)
      .map(({ path, stats }) => ({ path, size: stats.size }));
  }

  #trim(): void {
    let total = 0;
    for (const [index, { path, size }] of this.#files().entries()) {
      if (index < MAX_FILES && total + size <= this.#budget) {
        total += size;
        continue;
      }
      rmSync(path, { force: true });
      this.#states = this.#states.filter((state) => state.path !== path);
    }
  }
}
