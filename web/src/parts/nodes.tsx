import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Found } from '../../../src/app/nodes/discovery.ts';
import type { TrustLevel } from '../../../src/links/nodes/trust-store.ts';
import { post } from '../state/api.ts';
import { useAction, useLoad } from '../state/hooks.ts';
import { Await, Button, Callout, Part, Problem, Select, Tag } from './basics.tsx';

const LEVELS: Record<TrustLevel, string> = {
  trusted: 'trusted: run its model',
  workspace: 'workspace: also ask it questions from this project',
  administrative: 'administrative: also let it propose actions here',
};

function TrustForm({ node, onEnd }: { node: Found; onEnd(): void }): VNode {
  const { name, address, fingerprint } = node;
  const [level, setLevel] = useState('trusted');
  const [token, setToken] = useState('');
  const { run, busy, error } = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    run(() => post('/nodes/trust', { address, fingerprint, as: name, level, token }).then(onEnd));
  };
  return (
    <form class="stack" onSubmit={submit}>
      <p>
        Check that <code>bugbuster serve</code> on {name} prints the node key above. When you choose its model, it gets
        your prompts and the files that are read for them.
      </p>
      <div class="row">
        <Select label="Level" options={Object.entries(LEVELS)} value={level} onChange={setLevel} />
        <input
          class="grow"
          type="password"
          autocomplete="off"
          required
          aria-label="Node token"
          placeholder="The token that it prints"
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </div>
      <Problem message={error} />
      <div class="row">
        <Button look="primary" disabled={busy}>
          Trust this key
        </Button>
        <Button onClick={onEnd}>Cancel</Button>
      </div>
    </form>
  );
}

export function NodesPart(): VNode {
  const loaded = useLoad<Found[]>('/nodes');
  const [open, setOpen] = useState<string>();
  const { run, busy, error } = useAction();
  const change = (path: string, body?: object): void => run(() => post(path, body).finally(loaded.reload));
  const close = (): void => {
    setOpen(undefined);
    loaded.reload();
  };

  const row = (node: Found): VNode => {
    const { name, address, fingerprint, level, project, warning } = node;
    const id = `${name} ${address} ${fingerprint}`;
    const isTrusted = level !== 'discovered';
    return (
      <li key={id} class="stack">
        <div class="row">
          <div class="grow title">
            <strong>
              {name} <Tag tone={isTrusted ? 'good' : 'plain'}>{level}</Tag>
            </strong>
            <span class="muted small">{project ? `${address} · takes questions from ${project}` : address}</span>
          </div>
          {isTrusted ? (
            <Button look="danger" label={`Forget ${name}`} onClick={() => change('/nodes/forget', { name })}>
              Forget
            </Button>
          ) : (
            <Button look="quiet" label={`Trust ${name}`} disabled={open === id} onClick={() => setOpen(id)}>
              Trust
            </Button>
          )}
        </div>
        <code class="small lines">{fingerprint}</code>
        {warning && <Callout tone="warn">{warning}</Callout>}
        {open === id && <TrustForm node={node} onEnd={close} />}
      </li>
    );
  };
  const show = (nodes: Found[]): VNode =>
    nodes.length > 0 ? (
      <ul class="card list">{nodes.map(row)}</ul>
    ) : (
      <p class="card padded muted">None is known. Looking asks the local network by mDNS, and connects to nothing.</p>
    );
  const look = (
    <Button icon="search" disabled={busy} onClick={() => change('/nodes/discover')}>
      Look for nodes
    </Button>
  );
  return (
    <Part title="Other machines" extra={look}>
      <Problem message={error} />
      <Await loaded={loaded} show={show} />
    </Part>
  );
}
