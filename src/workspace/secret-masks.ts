import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { decodeText } from '../base/decode-text.ts';
import type { HostGit } from '../base/host-git.ts';
import { isInside, isInsideAny } from '../base/is-inside.ts';
import { childOf, forFs, fromRaw, lstatOrNothing, nameOf, parentOf, type RawPath } from '../base/raw-path.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { isSecretPath } from '../secrets/secret-files.ts';
import { isPublicCertificate, secretValuesIn, urlPasswords } from '../secrets/secret-values.ts';
import type { Survey } from './survey.ts';
import type { UndoStore } from './undo/store.ts';

const MAX_SECRET_BYTES = 1024 * 1024;
const DEPENDENCY = /\/(?:node_modules|site-packages)\//;
/** Wide enough for every secret file's name. They only spare git from listing all the others. */
const SECRET_GLOBS = '.env* *.pem *.key *.p12 *.pfx id_* *.json .htpasswd .netrc .ssh/** .gnupg/** .aws/**'.split(' ');

interface Options {
  survey: Survey;
  store: () => UndoStore;
  redactor: Redactor;
  git: HostGit;
  tops: readonly RawPath[];
  /** `security.allow_secrets` */
  isAllowed(path: RawPath): boolean;
}

/** Learns the values in the project's secret files, and works out which of those files to hide from commands. */
export class SecretMasks {
  /** The real paths of the secret files and folders, by whatever link or rename they were reached. */
  #secrets = new Set<RawPath>();
  #learnedAt = -1;
  readonly #options: Options;

  constructor(options: Options) {
    this.#options = options;
  }

  isSecret(path: RawPath): boolean {
    return isInsideAny(this.#secrets, path);
  }

  /** Hands the values of the secret files found so far to the redactor. */
  learn(): void {
    const { survey, redactor } = this.#options;
    if (this.#learnedAt === survey.revision) return;
    this.#learnedAt = survey.revision;
    this.#secrets = new Set();
    for (const [path, note] of survey.notes) {
      if (note === 'runs-later' && nameOf(path) === 'config') {
        // Clones made in CI keep their token in a remote's address or in an extra header.
        const text = textOf(path);
        const headers = [...text.matchAll(/extraheader *=.* (\S+)$/gim)].map((match) => match[1] ?? '');
        for (const value of [...urlPasswords(text), ...headers]) redactor.add(value);
      }
      if ((note !== 'secret' && note !== 'secret-folder') || DEPENDENCY.test(survey.inner(path))) continue;
      if (!existsSync(forFs(path))) continue;
      const real = realpathSync.native(forFs(path), 'latin1') as RawPath;
      // A link to a folder that holds the project would otherwise hide all of it.
      const isFolder = statSync(forFs(real)).isDirectory();
      if (isFolder && (note === 'secret' || this.#options.tops.some((top) => isInside(real, top)))) continue;
      this.#learnFrom(real);
    }
  }

  /** The paths to hide, and the secret files that git tracks, which cannot be hidden. */
  plan(): { masks: RawPath[]; tracked: RawPath[] } {
    this.learn();
    const { store, tops, isAllowed } = this.#options;
    const hiddenBefore = this.#followHidden();
    const visible = [...this.#secrets].filter((path) => tops.some((top) => isInside(top, path)));
    const outermost = visible.filter((path) => !visible.some((other) => other !== path && isInside(other, path)));
    const index = this.#indexed(outermost);
    // A command can put any name in the index, but cannot know the id of contents that it has never seen.
    const isTracked = (path: RawPath): boolean =>
      index.has(path) && (!hiddenBefore.has(path) || index.get(path) === blobId(path, index.get(path) ?? ''));
    const masks = outermost.filter((path) => !isTracked(path) && !isAllowed(path));
    if (masks.length > 0 || hiddenBefore.size > 0) {
      store().setHidden(masks.map((path) => ({ path, inode: lstatOrNothing(path)?.ino ?? 0 })));
    }
    return { masks, tracked: [...index.keys()].filter((path) => !masks.includes(path)) };
  }

  /** The secret files that git holds, now or in its history, and so can show to any command. */
  committed(): RawPath[] {
    const { git, tops, isAllowed } = this.#options;
    const patterns = SECRET_GLOBS.map((glob) => `:(glob,icase)**/${glob}`);
    const log = ['log', '--all', '--format=', '--name-only', '--diff-filter=A', '--no-renames', '--relative', '-z'];
    const inHistory = tops.flatMap((top) => {
      const names = git([...log, '--no-show-signature', '--', ...patterns], { cwd: fromRaw(top) })?.toString('latin1');
      const secret = (names ?? '').split('\0').filter((name) => isSecretPath(name) && !DEPENDENCY.test(`/${name}`));
      return secret.map((name) => childOf(top, name));
    });
    const { tracked } = this.plan();
    const isPublic = (path: RawPath): boolean => existsSync(forFs(path)) && !this.isSecret(path);
    return [...new Set([...tracked, ...inHistory])].filter((path) => !isPublic(path) && !isAllowed(path)).sort();
  }

  #learnFrom(path: RawPath): void {
    const files = lstatOrNothing(path)?.isDirectory() ? [...below(path)] : [path];
    const texts = files.map(textOf);
    if (files[0] === path && /\.pem$/i.test(path) && texts.every(isPublicCertificate)) return;
    this.#secrets.add(path);
    for (const value of texts.flatMap(secretValuesIn)) this.#options.redactor.add(value);
  }

  /**
   * What was hidden before stays hidden, wherever it is now. A command can rename a secret's folder, also into
   * `node_modules`, where nothing is otherwise masked.
   */
  #followHidden(): Set<RawPath> {
    const hidden = new Set<RawPath>();
    for (const { path, inode } of this.#options.store().hidden()) {
      const there = lstatOrNothing(path);
      const moved = there?.ino === inode ? undefined : this.#find(nameOf(path), inode);
      if (there) hidden.add(path);
      if (moved) hidden.add(moved);
      const now = there?.ino === inode ? path : moved;
      if (now && !this.#secrets.has(now)) this.#learnFrom(now);
    }
    return hidden;
  }

  #find(name: string, inode: number): RawPath | undefined {
    const matches = (path: RawPath): boolean => nameOf(path) === name && lstatOrNothing(path)?.ino === inode;
    const noted = [...this.#secrets].find(matches);
    if (noted) return noted;
    for (const top of this.#options.tops) for (const path of below(top)) if (matches(path)) return path;
    return undefined;
  }

  /** The blob id of each of `paths` that is in the index of the repository that holds it. */
  #indexed(paths: RawPath[]): Map<RawPath, string> {
    const byRepository = new Map<RawPath, string[]>();
    for (const path of paths) {
      let top = parentOf(path);
      while (top !== '' && !existsSync(forFs(childOf(top, '.git')))) top = parentOf(top);
      if (top !== '') byRepository.set(top, [...(byRepository.get(top) ?? []), fromRaw(path)]);
    }
    const index = new Map<RawPath, string>();
    for (const [top, files] of byRepository) {
      const listed = this.#options.git(['--literal-pathspecs', 'ls-files', '-sz', '--', ...files], {
        cwd: fromRaw(top),
      });
      for (const [, id = '', name = ''] of (listed ?? '').toString('latin1').matchAll(/\d+ (\w+) \d\t([^\0]+)/g)) {
        index.set(childOf(top, name), id);
      }
    }
    return index;
  }
}

/** Empty where the path is no file that can be read, which then holds nothing that a command could print either. */
function bytesOf(path: RawPath): Buffer {
  const stats = lstatOrNothing(path);
  try {
    return stats?.isFile() && stats.size <= MAX_SECRET_BYTES ? readFileSync(forFs(path)) : Buffer.alloc(0);
  } catch {
    return Buffer.alloc(0);
  }
}

function textOf(path: RawPath): string {
  return decodeText(bytesOf(path));
}

function blobId(path: RawPath, like: string): string {
  const bytes = bytesOf(path);
  return hash(like.length === 64 ? 'sha256' : 'sha1', Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
}

function* below(top: RawPath): Generator<RawPath> {
  const folders = [top];
  for (const folder of folders) {
    try {
      for (const entry of readdirSync(forFs(folder), { withFileTypes: true, encoding: 'latin1' })) {
        if (entry.isDirectory()) folders.push(childOf(folder, entry.name));
        yield childOf(folder, entry.name);
      }
    } catch {
      // A folder that cannot be read is masked whole.
    }
  }
}
