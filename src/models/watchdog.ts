import { monotonicMs } from '../base/clock.ts';
import type { Config } from '../config/schema.ts';
import { type Delta, ModelError } from './wire.ts';

export type Timeouts = Pick<Config['agent'], 'request_timeout' | 'thinking_timeout' | 'idle_timeout'>;

const WHAT_RAN_OUT: Record<keyof Timeouts, string> = {
  request_timeout: 'did not finish its reply in',
  thinking_timeout: 'sent no token for',
  idle_timeout: 'began its reply, then sent nothing for',
};

const FIRST_REPORT_MS = 3000;
const MAX_REPORT_GAP_MS = 30_000;

export class Timeout extends ModelError {
  readonly setting: keyof Timeouts;

  constructor(provider: string, setting: keyof Timeouts, seconds: number) {
    const advice = `Check the server, or raise agent.${setting} if it is only slow.`;
    super(`${provider} ${WHAT_RAN_OUT[setting]} ${seconds} s. ${advice}`, { kind: 'transient' });
    this.setting = setting;
  }
}

export interface Watch {
  provider: string;
  timeouts: Timeouts;
  signal: AbortSignal;
  /** No token has come for this long. It is called at growing intervals. */
  onWaiting(seconds: number): void;
}

/**
 * Runs one request under the three timeouts. It rejects as soon as one runs out or `signal` aborts, whether or not the
 * request has wound down. `heard` only notes the time, so that a token costs no timer.
 */
export async function watched<T>(
  { provider, timeouts, signal, onWaiting }: Watch,
  request: (signal: AbortSignal, heard: (delta: Delta) => void) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const own = new AbortController();
  const start = monotonicMs();
  const since = { request_timeout: start, thinking_timeout: start, idle_timeout: Number.POSITIVE_INFINITY };
  let reportAt = start + FIRST_REPORT_MS;
  let timer: NodeJS.Timeout | undefined;

  const heard = ({ type }: Delta): void => {
    since.idle_timeout = monotonicMs();
    if (type === 'alive') return;
    since.thinking_timeout = since.idle_timeout;
    reportAt = since.thinking_timeout + FIRST_REPORT_MS;
  };
  const check = (): void => {
    const now = monotonicMs();
    // An event may bring a deadline nearer, though never to less than this from now.
    let sleep = Math.min(FIRST_REPORT_MS, timeouts.idle_timeout * 1000);
    for (const setting of Object.keys(since) as (keyof Timeouts)[]) {
      const left = since[setting] + timeouts[setting] * 1000 - now;
      if (left <= 0) return void own.abort(new Timeout(provider, setting, timeouts[setting]));
      sleep = Math.min(sleep, left);
    }
    if (now >= reportAt) {
      const quiet = now - since.thinking_timeout;
      reportAt = now + Math.min(quiet, MAX_REPORT_GAP_MS);
      onWaiting(Math.round(quiet / 1000));
    }
    timer = setTimeout(check, Math.min(sleep, reportAt - now));
  };

  const cancel = (): void => own.abort(signal.reason);
  signal.addEventListener('abort', cancel);
  try {
    return await new Promise<T>((resolve, reject) => {
      own.signal.addEventListener('abort', () => reject(own.signal.reason));
      check();
      request(own.signal, heard).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', cancel);
  }
}
