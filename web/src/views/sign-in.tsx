import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button, Empty } from '../parts/basics.tsx';
import { hasToken, keepToken } from '../state/api.ts';

export function SignIn(): VNode {
  const [typed, setTyped] = useState('');
  const submit = (): void => {
    keepToken(/[\w-]*$/.exec(typed.trim())?.[0] ?? '');
    location.reload();
  };
  return (
    <main class="scroll centred">
      <Empty icon="lock" title={hasToken() ? 'The server does not accept this token' : 'This page needs its token'}>
        <p>
          Open the address that <code>bugbuster serve</code> or <code>/web</code> printed, or paste it here. Each start
          of the server prints a new one.
        </p>
        <form class="row" onSubmit={submit}>
          <input
            class="grow"
            type="password"
            autocomplete="off"
            required
            aria-label="Address or token"
            placeholder="Address or token"
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
          <Button look="primary">Open</Button>
        </form>
      </Empty>
    </main>
  );
}
