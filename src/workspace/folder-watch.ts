import { closeSync, type FSWatcher, openSync, watch, writeSync } from 'node:fs';
import { codeOf } from '../base/errors.ts';
import { isInsideAny } from '../base/is-inside.ts';
import { childOf, forFs, type RawPath } from '../base/raw-path.ts';

/** The kernel drops events past 16,384 in its queue, and Node does not say when. Well short of that, trust none. */
const MAX_EVENTS = 4000;
const BARRIER_TIMEOUT_MS = 1000;

/** Says which paths changed, from one inotify watch on each folder. Where it cannot know, it says so. */
export class FolderWatch {
  readonly #markerPath: () => string;
  readonly #watchers = new Map<RawPath, FSWatcher>();
  /** The watched folders in which something has happened since they were last entered. */
  readonly #stirred = new Set<RawPath>();
  #marker?: { fd: number; watcher: FSWatcher };
  #onMarker?: () => void;
  #changed = new Set<RawPath>();
  #events = 0;
  /** Only inotify delivers events in order, which the barrier depends on. */
  #working = process.platform === 'linux';

  /** `markerPath` is a file for the watch's own use, outside the project. */
  constructor(markerPath: () => string) {
    this.#markerPath = markerPath;
  }

  get working(): boolean {
    return this.#working;
  }

  /**
   * Call before listing the folder, so that nothing falls between the listing and the watch. Says whether the listing
   * that followed the last call still holds. If a report to the contrary is on its way, the next `take` has it.
   */
  readonly enter = (folder: RawPath): boolean => {
    const wasStirred = this.#stirred.delete(folder);
    // Where a folder above it was reported, this may be another one than the watch is on.
    if (this.#watchers.has(folder))
      return !wasStirred && this.#events <= MAX_EVENTS && !isInsideAny(this.#changed, folder);
    if (this.#working) this.#add(folder);
    return false;
  };

  /** Drops the watches on these folders and all below: they follow a folder that moves, and die with one that goes. */
  remove(paths: readonly RawPath[]): void {
    const tops = new Set(paths.filter((path) => this.#watchers.has(path)));
    for (const [folder, watcher] of tops.size > 0 ? this.#watchers : []) {
      if (!isInsideAny(tops, folder)) continue;
      watcher.close();
      this.#watchers.delete(folder);
    }
  }

  /** The paths that changed since the last call, or `undefined` where anything may have. */
  async take(): Promise<Set<RawPath> | undefined> {
    const complete = (await this.#barrier()) && this.#events <= MAX_EVENTS;
    const changed = this.#changed;
    this.#changed = new Set();
    this.#events = 0;
    if (complete) return changed;
    this.#dropWatchers();
    return undefined;
  }

  close(): void {
    this.#working = false;
    this.#dropWatchers();
    if (this.#marker) closeSync(this.#marker.fd);
    this.#marker?.watcher.close();
    this.#marker = undefined;
  }

  #add(folder: RawPath): void {
    try {
      const watcher = watch(forFs(folder), { encoding: 'latin1', persistent: false }, (_, name) => {
        this.#stirred.add(folder);
        if (++this.#events <= MAX_EVENTS && name) this.#changed.add(childOf(folder, name));
      });
      this.#watchers.set(
        folder,
        watcher.on('error', () => this.close()),
      );
    } catch (error) {
      // Out of watches, most likely. Rescans are slower and just as right.
      if (!['ENOENT', 'ENOTDIR', 'EACCES'].includes(codeOf(error) ?? '')) this.close();
    }
  }

  #dropWatchers(): void {
    this.#stirred.clear();
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
  }

  #watchMarker(): { fd: number; watcher: FSWatcher } | undefined {
    const path = this.#markerPath();
    let fd: number | undefined;
    try {
      fd = openSync(path, 'w');
      writeSync(fd, '.', 0);
      return { fd, watcher: watch(path, { persistent: false }, () => this.#onMarker?.()) };
    } catch {
      if (fd !== undefined) closeSync(fd);
      this.close();
      return undefined;
    }
  }

  /** All watches share one queue, so once an event of our own has come through, so has every earlier one. */
  #barrier(): Promise<boolean> | boolean {
    if (this.#watchers.size === 0) return false;
    this.#marker ??= this.#watchMarker();
    const marker = this.#marker;
    if (!marker) return false;
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        // An event that is merely late would release the next barrier too early.
        if (this.#events <= MAX_EVENTS) this.close();
        resolve(false);
      }, BARRIER_TIMEOUT_MS);
      this.#onMarker = () => {
        clearTimeout(timer);
        resolve(true);
      };
      writeSync(marker.fd, '.', 0);
    });
  }
}
