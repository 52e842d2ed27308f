import { closeSync, type FSWatcher, openSync, watch, writeSync } from 'node:fs';
import { codeOf } from '../base/errors.ts';
import { childOf, forFs, type RawPath } from '../base/raw-path.ts';

/** The kernel drops events past 16,384 in its queue, and Node does not say when. Well short of that, trust none. */
const MAX_EVENTS = 4000;
const BARRIER_TIMEOUT_MS = 1000;

/** Says which paths changed, from one inotify watch on each folder. Where it cannot know, it says so. */
export class FolderWatch {
  readonly #markerPath: string;
  readonly #watchers = new Map<RawPath, FSWatcher>();
  #marker?: { fd: number; watcher: FSWatcher };
  #onMarker?: () => void;
  #changed = new Set<RawPath>();
  #events = 0;
  /** Only inotify delivers events in order, which the barrier depends on. */
  #working = process.platform === 'linux';

  /** `markerPath` is a file for the watch's own use, outside the project. */
  constructor(markerPath: string) {
    this.#markerPath = markerPath;
  }

  get working(): boolean {
    return this.#working;
  }

  /** Call before listing the folder, so that nothing falls between the listing and the watch. */
  add(folder: RawPath): void {
    if (!this.#working || this.#watchers.has(folder)) return;
    try {
      this.#marker ??= this.#watchMarker();
      const watcher = watch(forFs(folder), { encoding: 'latin1', persistent: false }, (_, name) => {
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

  /** Drops the watches on a folder and all below it: they follow a folder that moves, and die with one that goes. */
  remove(top: RawPath): void {
    if (!this.#watchers.has(top)) return;
    for (const [folder, watcher] of this.#watchers) {
      if (folder !== top && !folder.startsWith(`${top}/`)) continue;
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

  #dropWatchers(): void {
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
  }

  #watchMarker(): { fd: number; watcher: FSWatcher } {
    const fd = openSync(this.#markerPath, 'w');
    writeSync(fd, '.', 0);
    return { fd, watcher: watch(this.#markerPath, { persistent: false }, () => this.#onMarker?.()) };
  }

  /** All watches share one queue, so once an event of our own has come through, so has every earlier one. */
  #barrier(): Promise<boolean> | boolean {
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
