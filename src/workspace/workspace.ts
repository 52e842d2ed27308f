import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { monotonicMs } from '../base/clock.ts';
import { type HostGit, hostGit } from '../base/host-git.ts';
import { isInside } from '../base/is-inside.ts';
import { fromRaw, lstatOrNothing, type RawPath, toRaw } from '../base/raw-path.ts';
import { resolveFolder } from '../config/loosening.ts';
import type { Config } from '../config/schema.ts';
import type { Confinement } from '../protocol/confinement.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { FileAccess } from './file-access.ts';
import { FolderWatch } from './folder-watch.ts';
import { boundsOf, outerGitFolder, type Project } from './project.ts';
import { type Protection, Protections } from './protections.ts';
import { realPath } from './real-path.ts';
import { Recorder } from './recorder.ts';
import { SecretMasks } from './secret-masks.ts';
import { Survey } from './survey.ts';
import type { TakenBack } from './take-back.ts';
import type { History } from './undo/history.ts';
import type { TurnName } from './undo/journal.ts';
import { ScanThreads } from './undo/scan-threads.ts';
import { Snapshot } from './undo/snapshot.ts';
import { type Change, netChanges } from './undo/state.ts';
import { storeFolder, UndoStore } from './undo/store.ts';

export interface WorkspaceOptions {
  project: Project;
  home: string;
  config: Config;
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
  /** Files that are to be treated as running later, such as those that define the strict profile's commands. */
  guarded?(writable: readonly string[]): readonly string[];
  /** Whether background jobs are running. */
  isBusy?(): boolean;
  /** Told whenever a command's change to a file that runs later is reverted. */
  onTakenBack?(taken: TakenBack): void;
  /** The confinement that commands are under, if they are in a sandbox. */
  enforced?(): Confinement | undefined;
}

/** A protection that a write would break, with the read-only paths that it would need opened. */
export interface Breach {
  protection: Protection;
  paths: string[];
}

interface Undo {
  store: UndoStore;
  snapshot: Snapshot;
  recorder: Recorder;
}

const SURVEY_SLICE_MS = 4;
/** Long enough for the first request to have gone out. */
const WARM_UP_DELAY_MS = 25;

/** The project as the tools see it: which paths they may use, which are secret, and what they have changed. */
export class Workspace {
  readonly access: FileAccess;
  readonly git: HostGit;
  readonly #options: WorkspaceOptions;
  readonly #tops: RawPath[];
  readonly #writable: RawPath[];
  readonly #survey: Survey;
  readonly #watch = new FolderWatch(() => join(this.#open().store.folder, 'marker'));
  readonly #threads = new ScanThreads();
  readonly #secrets: SecretMasks;
  readonly #protections: Protections;
  #surveyed?: Promise<void>;
  #undo?: Undo;
  #turn?: TurnName;
  #warmUp?: NodeJS.Timeout;
  #closed = false;

  constructor(options: WorkspaceOptions) {
    const { project, home, config, env, redactor } = options;
    const bounds = boundsOf(project, config);
    const gitFolder = bounds.readable.some((top) => isInside(top, project.root)) && outerGitFolder(project.root);
    const withGit = (tops: readonly string[]): RawPath[] => {
      const apart = gitFolder && !tops.some((top) => isInside(top, gitFolder));
      return [...tops, ...(apart && tops.some((top) => isInside(top, project.root)) ? [gitFolder] : [])].map(toRaw);
    };
    const allowed = config.security.allow_secrets.map((path) => toRaw(realPath(resolveFolder(path, project.root))));
    this.#options = options;
    this.#tops = withGit(bounds.readable);
    this.#writable = withGit(bounds.writable);
    this.git = hostGit(env, bounds.writable);
    this.#survey = new Survey({
      tops: this.#tops,
      gitFolder: gitFolder ? toRaw(gitFolder) : undefined,
      home: toRaw(home),
      git: this.git,
      isCovered: (folder) =>
        (this.#undo !== undefined || existsSync(storeFolder(home, project.root))) &&
        this.#open().snapshot.manifest.stateOf(folder).mode !== 0,
      onProgress: (entries) => this.#threads.expect(entries),
    });
    this.#secrets = new SecretMasks({
      survey: this.#survey,
      store: () => this.#open().store,
      redactor,
      git: this.git,
      tops: this.#tops,
      isAllowed: (path) => allowed.includes(path),
    });
    this.#protections = new Protections({
      survey: this.#survey,
      secrets: this.#secrets,
      readable: this.#tops,
      writable: this.#writable,
      guarded: (options.guarded?.(bounds.writable) ?? []).map(toRaw),
    });
    this.access = new FileAccess(bounds, (path) => isInside(home, path) || this.#secrets.isSecret(toRaw(path)));
  }

  get recorder(): Recorder {
    return this.#open().recorder;
  }

  /**
   * Finds the secret files by name, and teaches their values to the redactor. The shallowest folders, and so all of
   * most projects, are done before this returns; the promise is for the rest.
   */
  survey(): Promise<void> {
    this.#surveyed ??= this.#runSurvey();
    return this.#surveyed;
  }

  /** Takes in what the user did since the last turn, new secrets included. */
  async catchUpWithUser(): Promise<void> {
    await this.#undo?.recorder.catchUpWithUser();
    this.learnSecrets();
  }

  /** The first snapshot begins a moment later, while the model is thinking. */
  beginTurn(turn: TurnName): void {
    this.#turn = turn;
    // A failure shows when a command needs the snapshot.
    if (this.#undo?.recorder.hasBaseline) this.recorder.resume();
    else this.#warmUp = setTimeout(() => this.baseline().catch(() => {}), WARM_UP_DELAY_MS);
  }

  /** Gives all that the turn changed. */
  async endTurn(): Promise<Change[]> {
    clearTimeout(this.#warmUp);
    this.#turn = undefined;
    return (await this.#undo?.recorder.endTurn()) ?? [];
  }

  async baseline(): Promise<void> {
    await this.survey();
    if (!this.#closed) await this.recorder.baseline();
  }

  /** Learns of secret files that have appeared or changed. */
  learnSecrets(): void {
    this.#secrets.learn();
  }

  /** The secret files that git tracks, relative to the project. */
  committedSecrets(): string[] {
    return this.#secrets.committed().map(this.display);
  }

  confinement(approved: readonly string[]): Confinement {
    const { recorder, snapshot } = this.#open();
    return this.#protections.confinement(recorder.hasBaseline ? snapshot.manifest : undefined, approved.map(toRaw));
  }

  /** What a file tool would break by replacing a file. */
  breachesOfFileWrite(path: string): Breach[] {
    const raw = toRaw(path);
    const breaches: Breach[] = [];
    if (this.#protections.runsLater(raw, false)) breaches.push({ protection: 'runs-later', paths: [path] });
    const tooLarge = (lstatOrNothing(raw)?.size ?? 0) > this.#open().snapshot.manifest.maxFileBytes;
    return tooLarge ? [...breaches, { protection: 'uncovered', paths: [path] }] : breaches;
  }

  /** What a command would break by changing a path, or anything below it. */
  async breachesOfCommandWrite(path: string): Promise<Breach[]> {
    const raw = toRaw(path);
    if (!this.#writable.some((top) => isInside(top, raw))) return [];
    await this.baseline();
    const readOnly = this.#protections.readOnly(this.#open().snapshot.manifest);
    const around = (mount: RawPath): boolean => isInside(mount, raw);
    const touched = (mount: RawPath): boolean => (around(mount) || isInside(raw, mount)) && !!lstatOrNothing(mount);
    const runsLater = this.#protections.runsLater(raw, lstatOrNothing(raw)?.isDirectory() ?? raw.endsWith('/.git'));
    const breaches: [Protection, RawPath[]][] = [
      ['runs-later', runsLater ? [...new Set([raw, ...readOnly['runs-later'].filter(around)])] : []],
      ['shared', readOnly.shared.filter(touched)],
      ['uncovered', readOnly.uncovered.filter(touched)],
    ];
    return breaches.flatMap(([protection, paths]) =>
      paths.length > 0 ? [{ protection, paths: paths.map(fromRaw) }] : [],
    );
  }

  /** Whether git would ignore a file. */
  isIgnored(path: RawPath): boolean {
    return this.#survey.ignoreRules.ignores(path, false);
  }

  /** The folders that undo does not cover, because a tool makes them again. */
  rebuildableFolders(): string[] {
    return [...this.#survey.notes].flatMap(([path, note]) => (note === 'rebuildable' ? [fromRaw(path)] : []));
  }

  async history(): Promise<History> {
    const { History } = await import('./undo/history.ts');
    const inner = (path: RawPath): string => this.#survey.inner(path);
    return new History({ ...this.#open(), git: this.git, inner, display: this.display });
  }

  /** Compares every file with the store, as a rollback needs first. */
  async rescan(): Promise<void> {
    const { recorder, snapshot } = this.#open();
    await (recorder.hasBaseline ? snapshot.scan() : this.baseline());
  }

  /** For a process that only looks back: brings the store up to date with no watches. */
  async catchUpOnce(): Promise<void> {
    this.#watch.close();
    await this.recorder.baseline();
  }

  /** The files among some changes, relative to the project, and without git's own. */
  changedFiles(changes: readonly Change[]): string[] {
    const isFile = ({ path, before, after }: Change): boolean =>
      (before.blob !== null || after.blob !== null) && !this.#survey.inner(path).includes('/.git/');
    return netChanges(changes)
      .filter(isFile)
      .map(({ path }) => this.display(path));
  }

  readonly display = (path: RawPath): string => relative(this.#options.project.root, fromRaw(path));

  close(): void {
    this.#closed = true;
    this.#watch.close();
    this.#threads.close();
    this.#undo?.snapshot.close();
    this.#undo?.store.db.close();
  }

  async #runSurvey(): Promise<void> {
    // Folders are watched from the start, which spares the first snapshot from listing them again. But the first
    // slice comes before the first request, and has no time for that.
    let watching = false;
    const listings = this.#survey.walk(this.#tops, (folder) => watching && this.#watch.enter(folder));
    for (let done = false; !this.#closed; await setImmediate()) {
      const until = monotonicMs() + SURVEY_SLICE_MS;
      do done = listings.next().done ?? false;
      while (!done && monotonicMs() < until);
      this.#secrets.learn();
      if (done) return;
      watching = true;
    }
  }

  /** The store is opened at its first use, which is after the first request has gone out. */
  #open(): Undo {
    if (this.#undo) return this.#undo;
    const { home, project, config, isBusy = () => false, onTakenBack = () => {} } = this.#options;
    const { quota, copy_budget: copyBudget } = config.undo;
    const shared = { store: new UndoStore(home, project.root), survey: this.#survey, writable: this.#writable };
    const snapshot = new Snapshot({
      ...shared,
      tops: this.#tops,
      watch: this.#watch,
      threads: this.#threads,
      limits: { quota, copyBudget, isIgnored: (path) => this.#survey.ignoreRules.ignores(path, false) },
      isUsers: (path) => this.#protections.wasOutOfReach(path, this.#options.enforced?.()),
    });
    const recorder = new Recorder({
      ...shared,
      snapshot,
      protections: this.#protections,
      quota,
      isBusy,
      onTakenBack,
      turn: () => this.#turn,
    });
    this.#undo = { store: shared.store, snapshot, recorder };
    return this.#undo;
  }
}
