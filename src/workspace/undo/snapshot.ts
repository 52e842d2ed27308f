import { realpathSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { monotonicMs } from '../../base/clock.ts';
import { isInside, isInsideAny } from '../../base/is-inside.ts';
import { forFs, parentOf, type RawPath } from '../../base/raw-path.ts';
import type { FolderWatch } from '../folder-watch.ts';
import type { Survey } from '../survey.ts';
import { type Attribution, Journal } from './journal.ts';
import type { Findings, Look } from './look.ts';
import { type Limits, Manifest } from './manifest.ts';
import type { ScanThreads } from './scan-threads.ts';
import type { Change } from './state.ts';
import type { UndoStore } from './store.ts';

/** How long a scan holds the event loop and the store's lock at a time. */
const SLICE_MS = 8;

export interface SnapshotOptions {
  store: UndoStore;
  survey: Survey;
  watch: FolderWatch;
  threads: ScanThreads;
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
    this.#watch = options.watch;
  }

  /** Whether `sync` is cheap. */
  get watching(): boolean {
    return this.#watch.working;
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
    const folders = new Set<RawPath>();
    const direct = directPaths([...reported, ...survey.noLongerRebuildable(reported)]);
    // Whatever is there now, it may not be the folder that was being watched.
    this.#watch.remove(direct);
    for (const path of direct) {
      const kind = survey.revisit(path);
      if (kind === 'folder' && !isInsideAny(folders, path)) folders.add(path);
      if (this.#isWritable(path) && (kind !== 'uncovered' || this.manifest.stateOf(path).mode !== 0)) paths.push(path);
    }
    const changes = this.#update(this.#attribution(false), () => {
      for (const path of paths) this.manifest.updatePath(path);
    });
    return folders.size > 0 ? [...changes, ...(await this.#walk([...folders], false))] : changes;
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
    const onChange = (change: Change, changedAt: number | undefined): boolean => {
      const author = attribution(change, changedAt);
      if (!author) return false;
      this.journal.record(author, change);
      recorded.push(change);
      return true;
    };
    this.manifest.updating(onChange, work);
    return recorded;
  }

  async #walk(tops: readonly RawPath[], unseen: boolean): Promise<Change[]> {
    const found: Change[][] = [];
    for await (const findings of this.#options.threads.lookAt(this.#looks(tops))) {
      while (findings.folders.length > 0) {
        this.#assertOpen();
        found.push(this.#update(this.#attribution(unseen), () => this.#takeIn(findings)));
        if (findings.folders.length > 0) await setImmediate();
      }
    }
    return found.flat();
  }

  *#looks(tops: readonly RawPath[]): Generator<Look> {
    const listings = this.#options.survey.walk(tops, this.#watch.enter);
    const fingerprints = this.manifest.fingerprints(tops);
    for (;;) {
      this.#assertOpen();
      const { done, value } = listings.next();
      if (done) return;
      const fingerprint = fingerprints.get(value.folder);
      if (this.#isWritable(value.folder)) yield fingerprint ? { ...value, fingerprint } : this.manifest.lookFor(value);
    }
  }

  /** Takes one slice's worth of folders off the findings. */
  #takeIn({ folders, bytes }: Findings): void {
    const until = monotonicMs() + SLICE_MS;
    for (let next = folders.shift(); next; next = monotonicMs() < until ? folders.shift() : undefined) {
      // Listed again, now that the store is locked: a file that was recorded meanwhile must not count as deleted.
      const listing = this.#options.survey.list(next.folder);
      const ahead = next.files.map(
        ([name, stamp, id, start, length]) =>
          [name, { stamp, id, bytes: bytes.subarray(start, start + length) }] as const,
      );
      if (listing) this.manifest.updateFolder(listing, new Map(ahead));
    }
  }

  #assertOpen(): void {
    if (this.#closed) throw new Error('the scan was stopped');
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
