/** Requests that wait for a client. Any attached client may answer one, and the first answer counts. */
export class Waiting<Answer> {
  readonly #resolvers = new Map<string, (answer: Answer) => void>();
  #count = 0;

  nextId(): string {
    return `${Date.now().toString(36)}-${++this.#count}`;
  }

  answer(id: string, answer: Answer): void {
    this.#resolvers.get(id)?.(answer);
  }

  /** `announce` tells the clients. An interrupt answers with `ifAborted`. */
  async for(id: string, announce: () => void, ifAborted: Answer, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    const onAbort = (): void => this.answer(id, ifAborted);
    signal.addEventListener('abort', onAbort);
    try {
      const answer = new Promise<Answer>((resolve) => this.#resolvers.set(id, resolve));
      announce();
      return await answer;
    } finally {
      signal.removeEventListener('abort', onAbort);
      this.#resolvers.delete(id);
    }
  }
}
