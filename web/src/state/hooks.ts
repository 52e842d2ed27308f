import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { messageOf } from '../../../src/base/errors.ts';
import { type ApiError, get } from './api.ts';

export interface Loaded<T> {
  data?: T;
  error?: ApiError;
  reload(): void;
}

interface LoadOptions {
  /** It loads again when this changes, and shows what it has meanwhile. */
  version?: unknown;
  /** Milliseconds between loads. */
  every?: number;
}

export function useLoad<T>(path: string | undefined, { version, every }: LoadOptions = {}): Loaded<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((count) => count + 1);
  // An ordinary effect would wait for the next paint before it asked.
  useLayoutEffect(() => {
    if (path === undefined) return undefined;
    const controller = new AbortController();
    let timer: number | undefined;
    const settle = (data?: T, error?: ApiError): void => {
      if (controller.signal.aborted) return;
      setState((old) => ({ path, error, data: data ?? (old.path === path ? old.data : undefined) }));
      if (every && error?.status !== 401 && error?.status !== 429) timer = window.setTimeout(reload, every);
    };
    get<T>(path, controller.signal).then(settle, (error: ApiError) => settle(undefined, error));
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [path, round, version, every]);
  return state.path === path ? { ...state, reload } : { reload };
}

export interface Action {
  busy: boolean;
  error?: string;
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: messageOf(error) }),
    );
  };
  return { ...state, run };
}

/** A value of the browser's, read again at each `event`. */
export function useWatched<T>(target: EventTarget, event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    update();
    target.addEventListener(event, update);
    return () => target.removeEventListener(event, update);
  }, []);
  return value;
}

/** `value`, once typing has paused. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
