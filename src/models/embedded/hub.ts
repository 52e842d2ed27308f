import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { Failure } from '../../base/errors.ts';
import { send } from '../http.ts';

/** The hub will not hand over this model, so trying again is no use, but another model may be. */
export class HubRefusal extends Failure {}

export interface HubFile {
  repo: string;
  path: string;
  size: number;
  /** The hub keeps a SHA-256 of large files, and git's blob hash of small ones. */
  hash: { kind: 'sha256' | 'git-blob'; hex: string };
}

interface TreeEntry {
  type: string;
  path: string;
  size: number;
  oid: string;
  lfs?: { oid: string };
}

const MAX_REDIRECTS = 8;

/** Hugging Face, or the mirror that HF_ENDPOINT names. */
export class Hub {
  readonly #base: URL;
  readonly #token: string | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    const endpoint = (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/*$/, '/');
    if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
      throw new Failure('HF_ENDPOINT is not an http or https URL. Correct it, or unset it to use huggingface.co.');
    }
    this.#base = new URL(endpoint);
    this.#token = env.HF_TOKEN || undefined;
  }

  get host(): string {
    return this.#base.host;
  }

  async list(repo: string, signal: AbortSignal): Promise<HubFile[]> {
    const entries: TreeEntry[] = [];
    let page: string | undefined = `api/models/${repo}/tree/main?recursive=true`;
    while (page !== undefined) {
      const response: IncomingMessage = await this.#get(new URL(page, this.#base), repo, {}, signal);
      entries.push(...((await json(response)) as TreeEntry[]));
      page = /<([^>]+)>;\s*rel="next"/.exec(String(response.headers.link))?.[1];
    }
    return entries
      .filter((entry) => entry.type === 'file')
      .map(({ path, size, oid, lfs }): HubFile => {
        const hex = lfs?.oid ?? oid;
        // Paths and hashes become names on this disk.
        if (path.split('/').includes('..') || !/^[\da-f]{40,64}$/.test(hex)) {
          throw new HubRefusal(
            `${this.host} gave no usable path and hash for ${JSON.stringify(path)} in ${repo}. ` +
              'If the model is gated, accept its terms there and set HF_TOKEN.',
          );
        }
        return { repo, path, size, hash: { kind: lfs ? 'sha256' : 'git-blob', hex } };
      });
  }

  /** Asks for a file from a byte offset. The status says whether the server obliged (206) or starts over (200). */
  open(file: HubFile, offset: number, signal: AbortSignal): Promise<IncomingMessage> {
    const path = file.path.split('/').map(encodeURIComponent).join('/');
    const url = new URL(`${file.repo}/resolve/main/${path}`, this.#base);
    return this.#get(url, file.repo, offset > 0 ? { range: `bytes=${offset}-` } : {}, signal);
  }

  async #get(first: URL, repo: string, extra: Record<string, string>, signal: AbortSignal): Promise<IncomingMessage> {
    let url = first;
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      const headers: Record<string, string> = { 'user-agent': 'bugbuster', ...extra };
      // Large files come from a CDN, which must not learn the token.
      if (this.#token && url.origin === this.#base.origin) headers.authorization = `Bearer ${this.#token}`;
      const response = await send(url, { headers, signal });
      const status = response.statusCode ?? 0;
      if (status === 200 || status === 206) return response;
      response.destroy();
      if (status === 401 || status === 403 || status === 404) {
        throw new HubRefusal(
          `${this.host} refused ${repo} (HTTP ${status}): it does not exist there, is gated, or is blocked on this ` +
            'network. Check the name, set HF_TOKEN for a gated model, or choose another.',
        );
      }
      const { location } = response.headers;
      if (status < 300 || status >= 400 || location === undefined) throw new Error(`HTTP ${status} from ${url.host}`);
      url = new URL(location, url);
      if (this.#base.protocol === 'https:' && url.protocol !== 'https:') {
        throw new HubRefusal(
          `${this.host} sent ${repo} on to an unencrypted address. Check HF_ENDPOINT and your proxy.`,
        );
      }
    }
    throw new Error('too many redirects');
  }
}
