import { availableParallelism } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';
import { packageFile } from '../../base/installation.ts';
import { type Findings, type Look, lookAt } from './look.ts';

/** A thread takes 30 ms and 10 MB to start, in which time this many entries could have been looked at. */
const ENTRIES_PER_THREAD = 8000;
const MAX_THREADS = 4;
const IDLE_MS = 30_000;
/** Names of about 600 entries, or 2 ms of work. */
const BATCH_CHARACTERS = 8000;
const BATCH_FOLDERS = 200;
/** The batches that a thread is given at a time, so that it never waits for its next. */
const BACKLOG = 4;
const MAX_AHEAD = 24;
const READ_AHEAD_BYTES = 4 * 1024 * 1024;

interface Job {
  batch: Look[];
  isNew: boolean;
  findings?: Findings;
  /** Resolves once it has findings, or its thread is gone. */
  ended?: Promise<void>;
}

interface Thread {
  worker: Worker;
  /** For each job that it has been given, in order. */
  waiting: ((findings?: Findings) => void)[];
}

/** Shares the looking at files among the cores. The result is the same with no threads, or where one fails. */
export class ScanThreads {
  readonly #threads = new Set<Thread>();
  #wanted = 0;
  #idle?: NodeJS.Timeout;

  /** Starts as many threads as a scan of this many entries is worth. */
  expect(entries: number): void {
    if (Math.floor(entries / ENTRIES_PER_THREAD) <= this.#wanted) return;
    const wanted = Math.min(Math.floor(entries / ENTRIES_PER_THREAD), MAX_THREADS, availableParallelism() - 1);
    for (; this.#wanted < wanted; this.#wanted++) this.#start();
  }

  /** The findings for all of `looks`, in their order. Each one's `bytes` are lent only until the next is asked for. */
  async *lookAt(looks: Iterator<Look>): AsyncGenerator<Findings> {
    const jobs: Job[] = [];
    // They go back and forth. New ones would pile up until the next full collection.
    const spare: Findings['bytes'][] = [];
    for (let more = true; more || jobs.length > 0; ) {
      const [thread] = [...this.#threads].sort((a, b) => a.waiting.length - b.waiting.length);
      const hasRoom = thread !== undefined && thread.waiting.length < BACKLOG;
      const [oldest] = jobs;
      // What is read ahead takes memory until it is stored.
      const isFull = jobs.length >= (jobs.at(-1)?.isNew ? 1 + this.#threads.size * 2 : MAX_AHEAD);
      if (oldest && (!more || isFull || (oldest.findings && !hasRoom))) {
        await jobs.shift()?.ended;
        yield oldest.findings ?? lookAt(oldest.batch);
        if (oldest.findings?.bytes.length) spare.push(oldest.findings.bytes);
        continue;
      }
      const batch: Look[] = [];
      more = fill(batch, looks);
      const job: Job = { batch, isNew: batch.some(({ isNew }) => isNew) };
      jobs.push(job);
      // While files are new to the store, this thread has its hands full with storing them.
      if (thread && (hasRoom || job.isNew) && (more || oldest)) {
        this.#send(thread, job, (job.isNew && spare.pop()) || new Uint8Array(job.isNew ? READ_AHEAD_BYTES : 0));
      } else {
        job.findings = lookAt(batch);
        if (more) await setImmediate();
      }
    }
  }

  close(): void {
    clearTimeout(this.#idle);
    this.#wanted = 0;
    for (const { worker } of this.#threads) void worker.terminate();
    this.#threads.clear();
  }

  #start(): void {
    try {
      // Loading this module takes a millisecond, which a small project is spared.
      const threads = process.getBuiltinModule('node:worker_threads');
      const options = { env: {}, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } };
      const worker = new threads.Worker(packageFile('dist', 'scan-thread.cjs'), options);
      const thread: Thread = { worker, waiting: [] };
      worker.on('error', () => {});
      worker.on('message', (findings: Findings) => {
        thread.waiting.shift()?.(findings);
        if (thread.waiting.length === 0) worker.unref();
      });
      worker.on('exit', () => {
        this.#threads.delete(thread);
        for (const end of thread.waiting.splice(0)) end();
      });
      worker.unref();
      this.#threads.add(thread);
      this.#keepAwake();
    } catch {
      // The system has no thread to spare.
    }
  }

  #send({ worker, waiting }: Thread, job: Job, bytes: Findings['bytes']): void {
    job.ended = new Promise((resolve) => {
      waiting.push((findings) => {
        job.findings = findings;
        resolve();
      });
    });
    worker.ref();
    worker.postMessage([job.batch, bytes], [bytes.buffer]);
    this.#keepAwake();
  }

  #keepAwake(): void {
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.close(), IDLE_MS).unref();
  }
}

/** Says whether there may be more. */
function fill(batch: Look[], looks: Iterator<Look>): boolean {
  for (let characters = 0; characters < BATCH_CHARACTERS && batch.length < BATCH_FOLDERS; ) {
    const next = looks.next();
    if (next.done) return false;
    batch.push(next.value);
    characters += next.value.names.length;
  }
  return true;
}
