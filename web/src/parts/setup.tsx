import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SetupCommand } from '../../../src/clients/server/routes/status.ts';
import type { SetupState } from '../../../src/clients/server/setup-job.ts';
import { post } from '../state/api.ts';
import { useAction, useLoad } from '../state/hooks.ts';
import { Button, Callout, Problem, Waiting } from './basics.tsx';
import { Icon } from './icon.tsx';

export interface Setup {
  state?: SetupState;
  running: boolean;
  /** A command is on its way to the server. */
  busy: boolean;
  error?: string;
  send(command: SetupCommand): void;
}

const ENDINGS = { idle: 'plain', running: 'warn', done: 'good', stopped: 'plain', failed: 'bad' } as const;

export function useSetup(): Setup {
  const [fast, setFast] = useState(false);
  const { data: state, reload } = useLoad<SetupState>('/setup', { every: fast ? 300 : 3000 });
  const { run, busy, error } = useAction();
  const running = state?.stage === 'running';
  if (running !== fast) setFast(running);
  return { state, running, busy, error, send: (command) => run(() => post('/setup', command).finally(reload)) };
}

/** The proposal that waits, or the download under way, or how it ended. */
export function SetupPanel({ setup: { state, running, busy, error, send } }: { setup: Setup }): VNode {
  const proposal = state?.proposal;
  return (
    <div class="stack setup">
      <Problem message={error} />
      {state && state.notes.length > 0 && (
        <div role="status">
          <Callout tone={ENDINGS[state.stage]}>
            <p class="lines">{state.notes.join('\n')}</p>
          </Callout>
        </div>
      )}
      {proposal && (
        <section class="ask" aria-label="Approval needed" aria-live="polite">
          <header>
            <Icon name="lock" />
            <h3 class="grow">{proposal.summary}</h3>
          </header>
          <pre class="call">{proposal.preview.join('\n')}</pre>
          <div class="row">
            <Button
              look="primary"
              disabled={busy}
              onClick={() => send({ type: 'answer', id: proposal.id, allow: true })}
            >
              Go ahead
            </Button>
            <Button disabled={busy} onClick={() => send({ type: 'answer', id: proposal.id, allow: false })}>
              No
            </Button>
          </div>
        </section>
      )}
      {running && !proposal && (
        <div class="card padded row">
          <div class="grow">
            <Waiting label="Setting up" {...state?.progress} />
          </div>
          <Button disabled={busy} onClick={() => send({ type: 'cancel' })}>
            Cancel
          </Button>
        </div>
      )}
    </div>
  );
}
