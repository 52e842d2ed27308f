import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RememberedAnswer } from '../../../src/app/remembered-answers.ts';
import type { Setting } from '../../../src/app/settings.ts';
import type { ModelStatus, SandboxStatus } from '../../../src/app/status.ts';
import { formatBytes } from '../../../src/base/byte-size.ts';
import type { Models, Overview } from '../../../src/clients/server/routes/status.ts';

import { Await, Button, Callout, Header, Part, Problem, Segments, Tag } from '../parts/basics.tsx';
import { NodesPart } from '../parts/nodes.tsx';
import { type Setup, SetupPanel, useSetup } from '../parts/setup.tsx';

import { post } from '../state/api.ts';
import { useAction, useLoad } from '../state/hooks.ts';
import { ActionsPart, AgentsPart, DoctorPart } from './upkeep.tsx';

const GRADES = { agent: 'for any task', small: 'for fix', smoke: 'for testing only' };
const SANDBOXES = {
  bubblewrap: 'Commands run in bubblewrap',
  seatbelt: 'Commands run under Seatbelt',
  container: 'The container around bugbuster is the sandbox',
  none: 'There is no sandbox, so every command needs approval',
};

function ModelsPart({ chosen, setup }: { chosen: Overview['model']; setup: Setup }): VNode {
  const loaded = useLoad<Models>('/models', { version: setup.state?.stage });
  const row = ({ name, bytes, memoryBytes, grade, licence, pulled }: ModelStatus, recommended?: string): VNode => {
    const facts = [
      formatBytes(bytes),
      memoryBytes && `needs ${formatBytes(memoryBytes)} of memory`,
      grade && GRADES[grade],
      licence,
    ];
    return (
      <li key={name} class="row">
        <div class="grow title">
          <strong>
            {name} {name === recommended && <Tag>suits this machine</Tag>}
          </strong>
          <span class="muted small">{facts.filter(Boolean).join(' · ')}</span>
        </div>
        {pulled ? (
          <Tag tone="good">downloaded</Tag>
        ) : (
          <Button
            look="quiet"
            icon="down"
            label={`Download ${name}`}
            disabled={setup.running || setup.busy}
            onClick={() => setup.send({ type: 'pull', model: name })}
          >
            Download
          </Button>
        )}
      </li>
    );
  };
  return (
    <Part title="Models">
      {chosen ? (
        <p>
          New conversations use <strong>{chosen.model ?? 'the default model'}</strong>, from the provider{' '}
          <strong>{chosen.provider}</strong>. bugbuster can run those below by itself.
        </p>
      ) : (
        <Callout tone="warn" title="No model is chosen yet">
          <a href="#/work/new">Choose one</a>
        </Callout>
      )}
      {!setup.state?.place && <SetupPanel setup={setup} />}
      <Await
        loaded={loaded}
        show={({ models, recommended }) => <ul class="card list">{models.map((model) => row(model, recommended))}</ul>}
      />
    </Part>
  );
}

function SandboxPart(): VNode {
  const show = ({ kind, problem, openNetwork, allowedHosts }: SandboxStatus): VNode => {
    const closed =
      allowedHosts.length > 0 ? `They may reach ${allowedHosts.join(', ')}, and ask for` : 'They ask before they reach';
    return (
      <Callout tone={openNetwork ? 'warn' : 'good'} title={SANDBOXES[kind]}>
        {problem && <p class="lines">{problem}</p>}
        <p>{openNetwork ? "They have this machine's network." : `${closed} any other machine.`}</p>
      </Callout>
    );
  };
  return (
    <Part title="Sandbox">
      <Await loaded={useLoad<SandboxStatus>('/sandbox')} show={show} />
    </Part>
  );
}

function ApprovalsPart(): VNode {
  const loaded = useLoad<RememberedAnswer[]>('/approvals');
  const { run, error } = useAction();
  const row = ({ key, session, allows }: RememberedAnswer): VNode => (
    <li key={`${session} ${key}`} class="row">
      <div class="grow title">
        <strong>May {allows}</strong>
        <span class="muted small">{session ? `In conversation ${session}` : 'In this project'}</span>
      </div>
      <Button
        look="danger"
        label={`Revoke: ${allows}`}
        onClick={() => run(() => post('/approvals/revoke', { key, session }).finally(loaded.reload))}
      >
        Revoke
      </Button>
    </li>
  );
  const show = (answers: RememberedAnswer[]): VNode =>
    answers.length > 0 ? (
      <ul class="card list">{answers.map(row)}</ul>
    ) : (
      <p class="card padded muted">None. A yes for a conversation or for the project is listed here.</p>
    );
  return (
    <Part title="Remembered approvals">
      <Problem message={error} />
      <Await loaded={loaded} show={show} />
    </Part>
  );
}

function SettingsPart(): VNode {
  const [all, setAll] = useState(false);
  const options: [boolean, string][] = [
    [false, 'Changed'],
    [true, 'All'],
  ];
  const show = (settings: Setting[]): VNode => {
    const shown = settings.filter(({ origin }) => all || origin);
    if (shown.length === 0) return <p class="card padded muted">Every setting has its default.</p>;
    return (
      <table class="card settings">
        <thead>
          <tr>
            <th scope="col">Setting</th>
            <th scope="col">Value</th>
            <th scope="col">From</th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ key, value, origin }) => (
            <tr key={key.join('.')}>
              <th scope="row">{key.join('.')}</th>
              <td>
                <code>{typeof value === 'string' && value ? value : JSON.stringify(value)}</code>
              </td>
              <td class="muted small">{origin ?? 'default'}</td>
            </tr>
          ))}
        </tbody>
      </table>
    );
  };
  return (
    <Part
      title="Settings in force"
      extra={<Segments label="Settings shown" options={options} value={all} onChange={setAll} />}
    >
      <Await loaded={useLoad<Setting[]>('/settings')} show={show} />
    </Part>
  );
}

export function StatusView({ overview }: { overview: Overview }): VNode {
  const setup = useSetup();
  return (
    <>
      <Header title="Status" note={`bugbuster ${overview.version} in ${overview.project}`} />
      <div class="scroll">
        <div class="column roomy">
          <SandboxPart />
          <DoctorPart setup={setup} />
          <ApprovalsPart />
          <ModelsPart chosen={overview.model} setup={setup} />
          <ActionsPart setup={setup} />
          <NodesPart />
          <AgentsPart />
          <SettingsPart />
        </div>
      </div>
    </>
  );
}
