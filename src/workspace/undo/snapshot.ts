import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { forFs, parentOf, type RawPath } from '../../base/raw-path.ts';
import { FolderWatch } from '../folder-watch.ts';
import { isInside } from '../real-path.ts';
import type { Survey } from '../survey.ts';
import { type Attribution, Journal } from './journal.ts';
import { type Limits, Manifest } from './manifest.ts';
import type { Change } from './state.ts';
import type { UndoStore } from './store.ts';

/** How long a scan holds the event loop and the store's lock at a time. */
const SLICE_MS = 8;

export interface SnapshotOptions {
  store: UndoStore;
  survey: Survey;
  tops: readonly RawPath[];
  writable: readonly RawPath[];
  limits: Limits;
  /** Whether a change is the user's, whatever tool was running. */
  isUsers(path: RawPath): boolean;
}

/** Keeps the manifest in step with the project, and writes the agent's changes to the journal as it finds them. */
export class Snapshot {
  readonly manifest: Manifest;
  readonly journal: Journal;
  readonly #options: SnapshotOptions;
  readonly #watch: FolderWatch;
  #closed = false;

  constructor(options: SnapshotOptions) {
    this.#options = options;
    this.manifest = new Manifest(options.store, options.limits);
    this.journal = new Journal(options.store);
    this.#watch = new FolderWatch(join(options.store.folder, 'marker'));
  }

  /** Whether `sync` is cheap. */
  get watching(): boolean {
    return this.#watch.working;
  }

  /** Does without watches from now on, for a process that scans only once. */
  stopWatching(): void {
    this.#watch.close();
  }

  /** Compares every file, and gives the agent's changes among those found. */
  scan(): Promise<Change[]> {
    return this.#walk(this.#options.tops, true);
  }

  /** Looks at what the watches report, or at everything where they cannot say. Gives the agent's changes. */
  async sync(): Promise<Change[]> {
    const { survey, tops } = this.#options;
    const reported = await this.#watch.take();
    if (!reported) {
      survey.forget();
      return this.#walk(tops, false);
    }
    if (reported.size === 0) return [];
    const paths: RawPath[] = [];
    const folders: RawPath[] = [];
    for (const path of directPaths([...reported, ...survey.noLongerRebuildable(reported)])) {
      const kind = survey.revisit(path);
      // Whatever is there now, it may not be the folder that was being watched.
      this.#watch.remove(path);
      if (kind === 'folder' && !folders.some((folder) => isInside(folder, path))) folders.push(path);
      if (this.#isWritable(path) && (kind !== 'uncovered' || this.manifest.stateOf(path).mode !== 0)) paths.push(path);
    }
    const changes = this.#update(this.#attribution(false), () => {
      for (const path of paths) this.manifest.updatePath(path);
    });
    return folders.length > 0 ? [...changes, ...(await this.#walk(folders, false))] : changes;
  }

  /** Reads the given paths again, and copies them whatever the budget says. */
  syncPaths(paths: Iterable<RawPath>, attribution: Attribution = this.#attribution(false)): Change[] {
    return this.#update(attribution, () => {
      for (const path of directPaths(paths)) this.manifest.updatePath(path, true);
    });
  }

  /** Stops any scan under way. What it has done so far is kept for the next one. */
  close(): void {
    this.#closed = true;
    this.#watch.close();
  }

  #isWritable(path: RawPath): boolean {
    return this.#options.writable.some((top) => isInside(top, path));
  }

  #attribution(unseen: boolean): Attribution {
    const byWindow = this.journal.attribution(unseen);
    return (change, changedAt) => {
      const author = byWindow(change, changedAt);
      return author && !this.#options.isUsers(change.path) ? author : undefined;
    };
  }

  #update(attribution: Attribution, work: () => void): Change[] {
    const recorded: Change[] = [];
    const onChange = (change: Change, changedAt: number | undefined): void => {
      const author = attribution(change, changedAt);
      if (!author) return;
      this.journal.record(author, change);
      recorded.push(change);
    };
    this.manifest.updating(onChange, work);
    return recorded;
  }

  async #walk(tops: readonly RawPath[], unseen: boolean): Promise<Change[]> {
    const listings = this.#options.survey.walk(tops, (folder) => this.#watch.add(folder));
    const found: Change[][] = [];
    for (let done = false; !this.#closed; await setImmediate()) {
      const until = performance.now() + SLICE_MS;
      const slice = (): void => {
        do {
          const next = listings.next();
          if (next.done) done = true;
          else if (this.#isWritable(next.value.folder)) this.manifest.updateFolder(next.value);
        } while (!done && performance.now() < until);
      };
      found.push(this.#update(this.#attribution(unseen), slice));
      if (done) return found.flat();
    }
    throw new Error('the scan was stopped');
  }
}

/** In order, without those whose folder has since become a symlink: through it, they would be other files. */
function directPaths(paths: Iterable<RawPath>): RawPath[] {
  const direct = new Map<RawPath, boolean>();
  const isDirect = (folder: RawPath): boolean => {
    try {
      return realpathSync.native(forFs(folder), 'latin1') === folder;
    } catch {
      // It is gone, and so are the paths in it, unless a link further up leads elsewhere.
      return folder === '' || isDirect(parentOf(folder));
    }
  };
  return [...paths].sort().filter((path) => {
    const folder = parentOf(path);
    if (!direct.has(folder)) direct.set(folder, isDirect(folder));
    return direct.get(folder);
  });
}
