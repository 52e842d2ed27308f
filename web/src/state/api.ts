const TOKEN = 'token';

export class ApiError extends Error {
  /** 0 where the server could not be reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The tab's own storage belongs to one origin, port included. A cookie would go to every server on this host. */
export const keepToken = (token: string): void => sessionStorage.setItem(TOKEN, token);

export const hasToken = (): boolean => sessionStorage.getItem(TOKEN) !== null;

/** Takes it out of the address bar, where it would be seen and bookmarked. */
export function takeTokenFromAddress(): boolean {
  const token = /^#token=([\w-]+)/.exec(location.hash)?.[1];
  if (token === undefined) return false;
  keepToken(token);
  history.replaceState(null, '', '/');
  return true;
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { ...init.headers, authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
  const response = await fetch(`/api${path}`, { ...init, headers }).catch(() => {
    throw new ApiError(0, 'The server cannot be reached. Check that bugbuster is still running.');
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new ApiError(response.status, error);
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await request(path, { signal })).json();
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  const headers = { 'content-type': 'application/json' };
  return (await request(path, { method: 'POST', headers, body: JSON.stringify(body) })).json();
}

/** A query string without the values that are empty. */
export function query(values: Record<string, string | number | boolean | undefined>): string {
  return `?${new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])))}`;
}
