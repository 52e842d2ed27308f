import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ListedAction } from '../../../src/clients/server/routes/upkeep.ts';
import type { Place } from '../../../src/clients/server/setup-job.ts';
import type { Detected } from '../../../src/links/runtimes/detect.ts';
import type { Finding, Remedy } from '../../../src/protocol/findings.ts';
import { Await, Button, Part, Problem, Tag, Waiting } from '../parts/basics.tsx';
import { type Setup, SetupPanel } from '../parts/setup.tsx';
import { post } from '../state/api.ts';
import { useAction, useLoad } from '../state/hooks.ts';

const TONES = { ok: 'good', warning: 'warn', broken: 'bad' } as const;
const ORDER = ['broken', 'warning', 'ok'];

function PreviewButton({ setup, remedy, place }: { setup: Setup; remedy: Remedy; place: Place }): VNode {
  return (
    <Button
      label={`Preview ${remedy.name}`}
      disabled={setup.running}
      onClick={() => setup.send({ type: 'action', ...remedy, place })}
    >
      Preview
    </Button>
  );
}

/** The action that was started from `place`, with a field for the words that one at level 3 takes. */
function ActionPanel({ setup, place }: { setup: Setup; place: Place }): VNode | null {
  const [typed, setTyped] = useState({ id: '', words: '' });
  if (setup.state?.place !== place) return null;
  const { id = '', confirmation } = setup.state.proposal ?? {};
  const words = typed.id === id ? typed.words : '';
  const send: Setup['send'] = (command) =>
    setup.send(command.type === 'answer' ? { ...command, typed: words } : command);
  return (
    <>
      {confirmation && (
        <label class="field">
          <span>To go on with what is below, type “{confirmation}”</span>
          <input
            autocomplete="off"
            value={words}
            onInput={(event) => setTyped({ id, words: event.currentTarget.value })}
          />
        </label>
      )}
      <SetupPanel setup={{ ...setup, send }} />
    </>
  );
}

export function DoctorPart({ setup }: { setup: Setup }): VNode {
  const [findings, setFindings] = useState<Finding[]>();
  const { run, busy, error } = useAction();
  const examine = (): void => run(async () => setFindings(await post<Finding[]>('/doctor')));
  const row = ({ subject, status, statements, action }: Finding, index: number): VNode => (
    <li key={index} class="row">
      <div class="grow title">
        <strong>
          {subject} <Tag tone={TONES[status]}>{status}</Tag>
        </strong>
        <dl class="statements small">
          {statements.flatMap(({ label, text }) => [
            <dt key={label} class="muted">
              {label}
            </dt>,
            <dd key={text} class="lines">
              {text}
            </dd>,
          ])}
        </dl>
      </div>
      {action && <PreviewButton setup={setup} remedy={action} place="doctor" />}
    </li>
  );
  const button = (
    <Button disabled={busy} onClick={examine}>
      {findings ? 'Check again' : 'Run the checks'}
    </Button>
  );
  const worstFirst = findings?.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  return (
    <Part title="Doctor" extra={button}>
      <Problem message={error} />
      <ActionPanel setup={setup} place="doctor" />
      {busy && <Waiting label="Checking" />}
      {worstFirst ? (
        <ul class="card list">{worstFirst.map(row)}</ul>
      ) : (
        <p class="card padded muted">It tries the sandbox, each provider and each MCP server. It sends no prompt.</p>
      )}
    </Part>
  );
}

export function ActionsPart({ setup }: { setup: Setup }): VNode {
  const row = ({ name, description }: ListedAction): VNode => (
    <li key={name} class="row">
      <div class="grow title">
        <strong>{name}</strong>
        <span class="muted small">{description}</span>
      </div>
      <PreviewButton setup={setup} remedy={{ name }} place="actions" />
    </li>
  );
  // Those with an argument are about one model.
  const show = (actions: ListedAction[]): VNode => (
    <ul class="card list">{actions.filter(({ argument }) => !argument).map(row)}</ul>
  );
  return (
    <Part title="Actions">
      <ActionPanel setup={setup} place="actions" />
      <Await loaded={useLoad<ListedAction[]>('/actions')} show={show} />
    </Part>
  );
}

export function AgentsPart(): VNode {
  const row = ({ name, title, program, folders, refusal }: Detected): VNode => (
    <li key={name} class="row">
      <div class="grow title">
        <strong>{title}</strong>
        <span class="muted small">{[program ?? 'not on the PATH', ...folders].join(' · ')}</span>
        {refusal && <span class="small">It can take no task: {refusal}.</span>}
        {program && !refusal && <code class="small">bugbuster runtimes run {name} TASK</code>}
      </div>
    </li>
  );
  const show = (found: Detected[]): VNode =>
    found.length > 0 ? (
      <ul class="card list">{found.map(row)}</ul>
    ) : (
      <p class="card padded muted">None of Hermes, OpenClaw, Copilot CLI and OpenCode was found.</p>
    );
  return (
    <Part title="Other agents">
      <Await loaded={useLoad<Detected[]>('/runtimes')} show={show} />
    </Part>
  );
}
