import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { ifExists, UsageError } from '../base/errors.ts';
import { newerFormat } from '../base/json-store.ts';
import { tryLock } from '../base/lock-file.ts';
import type { SavedEvent } from '../protocol/events.ts';

export const FORMAT_VERSION = 1;

type Header = Extract<SavedEvent, { type: 'session.started' }>;

export interface StoredConversation {
  id: string;
  path: string;
  updated: number;
}

/** A conversation's file, held by this process alone. */
export interface ConversationFile {
  append(event: SavedEvent): void;
  close(): void;
}

const FIRST_READ_BYTES = 2048;
const MAX_READ_BYTES = 1024 * 1024;
const NEWLINE = 10;
const isRealFolder = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** The saved conversations that one project can see: one file of events each, with one event a line. */
export class ConversationStore {
  readonly #root: string;
  readonly #shared: string;
  readonly #local: string;

  constructor(home: string, root: string) {
    this.#root = root;
    this.#shared = join(home, 'sessions');
    this.#local = join(root, '.bugbuster', 'sessions');
  }

  /** This project's conversations, the latest first. */
  *list(): Generator<StoredConversation> {
    for (const stored of this.#all()) {
      if (stored.path.startsWith(this.#local) || headerOf(stored.path)?.project === this.#root) yield stored;
    }
  }

  /** By its id, or by a start of the id that no other has. */
  find(id: string): StoredConversation {
    const [found, other] = this.#all().filter((stored) => id !== '' && stored.id.startsWith(id));
    if (!found)
      throw new UsageError(`There is no conversation ${id}. \`bugbuster sessions list\` shows this project's.`);
    if (other) throw new UsageError(`More than one conversation starts with ${id}. Give more of the id.`);
    const project = found.path.startsWith(this.#local) ? this.#root : headerOf(found.path)?.project;
    if (project !== this.#root)
      throw new UsageError(`Conversation ${id} belongs to ${project}. Use it there, or with --dir.`);
    return found;
  }

  /** Names a new conversation. Its file is made when it is opened. */
  create(): StoredConversation {
    const time = new Date()
      .toISOString()
      .replace(/[-:]|\..*/g, '')
      .replace('T', '-');
    const id = `${time}-${Math.random().toString(36).slice(2, 8).padEnd(6, '0')}`;
    const folder = this.#usesLocal() ? this.#local : this.#shared;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const ignoreFile = join(folder, '.gitignore');
    if (folder === this.#local && !existsSync(ignoreFile)) writeFileSync(ignoreFile, '*\n', { flag: 'wx' });
    return { id, path: join(folder, `${id}.jsonl`), updated: Date.now() };
  }

  /** Removes the locks that dead processes left on this project's conversations, and gives their ids. */
  clearAbandoned(): string[] {
    return this.#folders().flatMap((folder) =>
      (ifExists(() => readdirSync(folder)) ?? []).flatMap((name) => {
        if (!name.endsWith('.jsonl.lock')) return [];
        const path = join(folder, name.slice(0, -'.lock'.length));
        const header = headerOf(path);
        if (header && folder === this.#shared && header.project !== this.#root) return [];
        const lock = tryLock(`${path}.lock`);
        if ('heldBy' in lock) return [];
        if (lstatSync(path, { throwIfNoEntry: false })?.size === 0) rmSync(path);
        lock.release();
        return header ? [name.slice(0, -'.jsonl.lock'.length)] : [];
      }),
    );
  }

  #folders(): string[] {
    return this.#usesLocal() ? [this.#local, this.#shared] : [this.#shared];
  }

  /** A cloned project's `.bugbuster` may be a link, which must not lead writes elsewhere. */
  #usesLocal(): boolean {
    const unused = !lstatSync(this.#local, { throwIfNoEntry: false });
    return isRealFolder(join(this.#root, '.bugbuster')) && (unused || isRealFolder(this.#local));
  }

  #all(): StoredConversation[] {
    const stored = this.#folders().flatMap((folder) =>
      (ifExists(() => readdirSync(folder)) ?? []).flatMap((name) => {
        const id = /^([\w-]+)\.jsonl$/.exec(name)?.[1];
        const stats = id === undefined ? undefined : lstatSync(join(folder, name), { throwIfNoEntry: false });
        return id && stats?.isFile() ? [{ id, path: join(folder, name), updated: stats.mtimeMs }] : [];
      }),
    );
    return stored.sort((a, b) => b.updated - a.updated);
  }
}

/** A line that a kill or a full disk tore costs only itself. */
function parseLine(line: string): SavedEvent[] {
  try {
    const event = JSON.parse(line);
    return typeof event?.type === 'string' ? [event] : [];
  } catch {
    return [];
  }
}

/** A file's lines, read only as far as they are asked for. */
function* linesOf(path: string): Generator<string> {
  const fd = openSync(path, 'r');
  try {
    let rest = Buffer.alloc(0);
    // A read is no smaller than the line so far, so that a long one is not copied again and again.
    for (
      let size = FIRST_READ_BYTES, length = 1;
      length > 0;
      size = Math.max(Math.min(size * 8, MAX_READ_BYTES), rest.length)
    ) {
      const bytes = Buffer.allocUnsafe(rest.length + size);
      length = readSync(fd, bytes, rest.copy(bytes), size, null);
      rest = bytes.subarray(0, rest.length + length);
      let start = 0;
      for (let end = rest.indexOf(NEWLINE); end >= 0; start = end + 1, end = rest.indexOf(NEWLINE, start)) {
        yield rest.toString('utf8', start, end);
      }
      rest = rest.subarray(start);
    }
    if (rest.length > 0) yield rest.toString();
  } finally {
    closeSync(fd);
  }
}

function headerOf(path: string): Header | undefined {
  const [event] = parseLine(
    ifExists(() => {
      const [first] = linesOf(path);
      return first;
    }) ?? '',
  );
  return event?.type === 'session.started' ? event : undefined;
}

export function* readEvents(path: string): Generator<SavedEvent> {
  for (const line of linesOf(path)) {
    for (const event of parseLine(line)) {
      if (event.type === 'session.started' && event.version > FORMAT_VERSION) throw newerFormat(path);
      yield event;
    }
  }
}

export function openForAppend({ id, path }: StoredConversation): ConversationFile {
  const lock = tryLock(`${path}.lock`);
  if ('heldBy' in lock) {
    throw new UsageError(`Conversation ${id} is open in process ${lock.heldBy}. Close it there, or start a new one.`);
  }
  const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW } = constants;
  const fd = openSync(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0o600);
  const { size } = fstatSync(fd);
  const last = Buffer.from('\n');
  if (size > 0) readSync(fd, last, 0, 1, size - 1);
  let torn = last.toString() !== '\n';
  return {
    append(event) {
      const line = `${torn ? '\n' : ''}${JSON.stringify(event)}\n`;
      torn = true;
      writeFileSync(fd, line);
      torn = false;
    },
    close() {
      closeSync(fd);
      lock.release();
    },
  };
}
