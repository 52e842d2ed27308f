import type { IncomingHttpHeaders } from 'node:http';
import { codeOf, messageOf } from '../../base/errors.ts';
import { ModelError, type ModelFault } from '../wire.ts';
import { isObject, parseObject } from './json.ts';

/** A request that the server turned down. What it `said` may tell how to ask differently. */
export class Rejection extends ModelError {
  readonly said: string;

  constructor(message: string, fault: ModelFault, said: string) {
    super(message, fault);
    this.said = said;
  }
}

export interface Complaint {
  /** Absent where the error came inside a stream. */
  status?: number;
  body: string;
  headers?: IncomingHttpHeaders;
}

/** What to type next, where a kind of server has advice of its own. */
export interface Advice {
  unreachable?: string;
  notFound?: string;
}

const MAX_QUOTED = 500;
const MAX_READ = 4000;

const OVERFLOW =
  /context[ _](?:length|size|window|limit)|(?:prompt|input) (?:is )?too long|exceeds (?:the )?max(?:imum)? (?:(?:allowed )?length|number of tokens)|maximum (?:allowed )?(?:model|prompt|input) length|prompt token count of|reduce the length of the messages|request[ _]too[ _]large|n_keep/i;
/** The first that matches counts. */
const WINDOW = [
  /n_ctx(?:"?: ?| \()(\d+)/, // llama-server, LM Studio
  /(?:context (?:length|size)|(?:model|prompt|input) length) (?:is |of |\()(?:only )?(\d+)/i, // most servers
  /(?:tokens allowed|max length|allowed length) \((\d+)/, // Gemini, ONNX Runtime, SGLang
  /(?:(?:configured|exceeds the) limit of|: Limit) (\d+)/, // OpenAI, Copilot, a per-minute limit
  /\d(?: tokens)? > (\d+)/, // Anthropic
];
const PROMPT_TOKENS = [
  /\b(\d+) (?:in the messages|input \+|tokens from the input)/, // where the reply's tokens are counted too
  /(?:n_prompt_tokens": ?|n_keep(?:: | \()|keep the first )(\d+)/, // llama-server, LM Studio
  /(?:request|input|token count|input_ids size|input length) \((\d+)|prompt \(length (\d+)/i,
  /(?:resulted in|request has|contains(?: at least)?|too long:|context limit:|token count of|, Requested) (\d+)/i,
];
const QUOTA =
  /insufficient[ _](?:quota|credits|balance)|credit balance is too low|(?:reached|hit) your .{0,30}usage limit/i;
const NO_MEMORY = /requires more system memory|out of memory|failed to allocate/i;
/** An error inside a stream has no status, but its type names one. */
const STATUS_OF_TYPE: [RegExp, number][] = [
  [/rate_limit/, 429],
  [/authentication_error|permission_error/, 401],
  [/invalid_request|invalid_prompt|_policy/, 400],
];

function errorIn(body: string): Record<string, unknown> {
  const parsed = parseObject(body) ?? {};
  return isObject(parsed.error) ? parsed.error : parsed;
}

function wordsOf(body: string): string {
  const { message, error, detail } = errorIn(body);
  const words = [message, error, detail].find((one) => typeof one === 'string') ?? body;
  return words.replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTED).replace(/\.$/, '');
}

function statusIn(body: string): number {
  const { code } = errorIn(body);
  if (typeof code === 'number' && code >= 400 && code < 600) return code;
  return STATUS_OF_TYPE.find(([type]) => type.test(body))?.[1] ?? 500;
}

function retryAfterMs({ 'retry-after': after, 'retry-after-ms': exact }: IncomingHttpHeaders): number | undefined {
  if (Number(exact) > 0) return Number(exact);
  if (!after) return undefined;
  const wait = Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : Number(after) * 1000;
  return Number.isFinite(wait) ? Math.max(0, wait) : undefined;
}

function countIn(text: string, patterns: readonly RegExp[]): number | undefined {
  const plain = text.replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const counts = patterns.flatMap((pattern) => pattern.exec(plain)?.slice(1) ?? []);
  return Number(counts.find(Boolean)) || undefined;
}

export function rejectionOf(origin: string, complaint: Complaint, advice: Advice): Rejection {
  const { body, headers = {}, status = statusIn(body) } = complaint;
  const said = body.slice(0, MAX_READ);
  const what = `${origin} ${complaint.status ? `answered ${status}` : 'reported an error'}: ${wordsOf(body) || 'no reason given'}.`;
  const fatal = (next: string): Rejection => new Rejection(`${what} ${next}`.trim(), { kind: 'fatal' }, said);

  if (status === 402 || QUOTA.test(said)) return fatal('Add credit to the account, or choose another --provider.');
  if (status === 401 || status === 403) return fatal("Check the provider's api_key, and that it may use this model.");
  if (status === 404) return fatal(advice.notFound ?? "Check the provider's model and base_url.");
  if (NO_MEMORY.test(said)) return fatal('Set a smaller context_window for the provider, or choose a smaller --model.');
  // A request that is larger than a whole minute's allowance comes as 429, and no wait would help it.
  if (status === 413 || (status === 429 ? /request too large/i : OVERFLOW).test(said)) {
    const sizes = { window: countIn(said, WINDOW), promptTokens: countIn(said, PROMPT_TOKENS) };
    return new Rejection(what, { kind: 'overflow', ...sizes }, said);
  }
  if ([408, 409, 425, 429].includes(status) || (status >= 500 && status !== 501)) {
    return new Rejection(what, { kind: 'transient', retryAfterMs: retryAfterMs(headers) }, said);
  }
  return fatal('');
}

/** `idle`: the connection may be one that was kept from an earlier request. */
export function connectionFault(origin: string, error: unknown, idle: boolean, advice: Advice): ModelError {
  const code = codeOf(error) ?? '';
  const reason = messageOf(error) || code;
  if (code === 'ECONNRESET' || code === 'EPIPE') {
    // A server that closes an idle connection just as it is used again is in good health: there is nothing to wait for.
    const fault = { kind: 'transient', retryAfterMs: idle ? 0 : undefined } as const;
    return new ModelError(`${origin} closed the connection without an answer (${reason}).`, fault);
  }
  if (/CERT|SIGNATURE/.test(code)) {
    const next = 'If it comes from your own authority, name that file in NODE_EXTRA_CA_CERTS.';
    return new ModelError(`The certificate of ${origin} is not trusted (${reason}). ${next}`);
  }
  if (code === 'ERR_INVALID_CHAR' || code === 'ERR_INVALID_HTTP_TOKEN') {
    return new ModelError(`A header cannot be sent (${reason}). Check the provider's api_key and headers.`);
  }
  const next = advice.unreachable ?? 'Start the server, or correct its base_url.';
  return new ModelError(`Cannot reach ${origin} (${reason}). ${next}`, { kind: 'unreachable' });
}

/** `error` is that of the connection, where it failed. */
export function unfinished(origin: string, error?: unknown): ModelError {
  const lost = codeOf(error) === 'ECONNRESET' ? 'the connection was lost' : messageOf(error);
  const why = error === undefined ? 'the server ended the stream' : lost;
  return new ModelError(`The reply from ${origin} broke off before its end (${why}).`, { kind: 'transient' });
}
