import { Fragment, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AuditPage } from '../../../src/app/audit-reader.ts';
import type { AuditRow, Outflow, Verdict } from '../../../src/audit/audit-log.ts';
import {
  Await,
  Button,
  Callout,
  Empty,
  Fold,
  Header,
  Search,
  Segments,
  Select,
  Tag,
  type Tone,
} from '../parts/basics.tsx';
import { Icon } from '../parts/icon.tsx';
import { query } from '../state/api.ts';
import { useLoad, useSettled } from '../state/hooks.ts';
import { clock, counted, day, LEVELS, moment } from '../text/format.ts';

type Filter = Parameters<typeof query>[0];

const PAGE = 50;
const KINDS: [string, string][] = [
  ['', 'Every kind'],
  ['model', 'Model calls'],
  ['tool', 'Tool runs'],
  ['permission', 'Approvals'],
  ['action', 'Actions'],
];
const RISKS: [string, string][] = [
  ['', 'Every level'],
  ['1', 'Level 1 and up'],
  ['2', 'Level 2 and up'],
  ['3', 'Level 3'],
];
const WHAT_WENT = {
  model: 'Prompts and project text, to the provider',
  tool: 'Whatever was sent by',
  action: 'Traffic of the action',
  permission: 'Traffic of',
};

function toneOf(result: string): Tone {
  if (['ok', 'verified', 'approved'].includes(result)) return 'good';
  if (['refused', 'blocked', 'declined', 'taken back', 'interrupted'].includes(result)) return 'warn';
  return result === 'failed' ? 'bad' : 'plain';
}

function Chain(): VNode {
  const verdict = useLoad<Verdict>('/audit/verify');
  if (!verdict.data && !verdict.error)
    return (
      <Callout tone="plain" title="Checking the chain">
        <p>Each row is compared with its hash.</p>
      </Callout>
    );
  const show = (found: Verdict): VNode =>
    found.intact ? (
      <Callout tone="good" title="The chain is intact">
        <p>{counted(found.rows, 'row')}, none changed, removed or cut from the end.</p>
      </Callout>
    ) : (
      <Callout tone="bad" title="The chain is broken">
        <p>{`Row ${found.row} ${found.problem}. Do not rely on the log from there on.`}</p>
      </Callout>
    );
  return <Await loaded={verdict} show={show} />;
}

function Line({ row }: { row: AuditRow }): VNode {
  const head = (
    <>
      <time class="muted small" dateTime={row.timestamp}>
        {clock(row.timestamp)}
      </time>
      <span class="kind muted small">{row.kind}</span>
      <strong class="clip">{row.name}</strong>
      <code class="clip grow">{row.detail.slice(0, 200)}</code>
      {row.external_data_shared && (
        <Tag tone="warn">
          <Icon name="out" />
          <span class="clip">{row.destination}</span>
        </Tag>
      )}
      <Tag tone={toneOf(row.result)}>{row.result}</Tag>
    </>
  );
  const facts = {
    Row: `${row.id}`,
    Level: `${row.risk_level} · ${LEVELS[row.risk_level]}`,
    Approval: row.approval,
    'Sent to': row.destination,
    Model: row.model && `${row.model} (${row.inference_location})`,
    Task: row.task,
    Project: row.workspace,
    Conversation: row.session,
    Hash: row.hash,
  };
  const body = (): VNode => (
    <div class="stack padded">
      {row.detail && <pre class="call">{row.detail}</pre>}
      <dl class="facts">
        {Object.entries(facts).map(
          ([name, value]) => value && [<dt key={name}>{name}</dt>, <dd key="value">{value}</dd>],
        )}
      </dl>
    </div>
  );
  return <Fold class="audit-row" head={head} body={body} />;
}

function Rows({ filter }: { filter: Filter }): VNode {
  /** The `before` of each page that was turned. */
  const [turned, setTurned] = useState<number[]>([]);
  const page = useLoad<AuditPage>(`/audit${query({ ...filter, before: turned.at(-1), limit: PAGE })}`);
  const show = ({ rows, next }: AuditPage): VNode => {
    if (rows.length === 0) return <Empty icon="search" title="No row matches these filters" />;
    const days = rows.map(({ timestamp }) => day(timestamp));
    return (
      <>
        <div class="card list">
          {rows.map((row, index) => (
            <Fragment key={row.id}>
              {days[index] !== days[index - 1] && <h2 class="group">{days[index]}</h2>}
              <Line row={row} />
            </Fragment>
          ))}
        </div>
        <div class="row pager">
          {turned.length > 0 && <Button onClick={() => setTurned(turned.slice(0, -1))}>Newer</Button>}
          {next && <Button onClick={() => setTurned([...turned, next])}>Older</Button>}
        </div>
      </>
    );
  };
  return <Await loaded={page} show={show} />;
}

function AllRows({ project, round }: { project: string; round: number }): VNode {
  const [typed, setTyped] = useState('');
  const [kind, setKind] = useState('');
  const [level, setLevel] = useState('');
  const [workspace, setWorkspace] = useState('');
  const filter = { q: useSettled(typed.trim()), kind, level, workspace };
  const projects: [string, string][] = [
    ['', 'Every project'],
    [project, 'This project'],
  ];
  return (
    <>
      <div class="row toolbar">
        <Search label="Search the log" value={typed} onInput={setTyped} />
        <Select label="Kind" options={KINDS} value={kind} onChange={setKind} />
        <Select label="Level" options={RISKS} value={level} onChange={setLevel} />
        <Select label="Project" options={projects} value={workspace} onChange={setWorkspace} />
      </div>
      <Rows key={round + query(filter)} filter={filter} />
    </>
  );
}

function Outflows(): VNode {
  const show = (flows: Outflow[]): VNode => {
    if (flows.length === 0)
      return (
        <Empty icon="audit" title="Nothing has left this machine">
          <p>The log holds no remote model call, download or connection, in any project.</p>
        </Empty>
      );
    return (
      <>
        <ul class="card list" aria-label="Where data went">
          {flows.map(({ destination, kind, name, rows, first, last }) => (
            <li key={`${destination} ${kind} ${name}`} class="row">
              <div class="grow title">
                <strong>{destination}</strong>
                <span class="muted small">{`${WHAT_WENT[kind]} ${name === 'network' ? 'a command' : name}`}</span>
              </div>
              <span class="muted small">
                {counted(rows, 'row')} · {[...new Set([first, last].map(moment))].join(' to ')}
              </span>
            </li>
          ))}
        </ul>
        <Rows filter={{ external: true }} />
      </>
    );
  };
  return <Await loaded={useLoad<Outflow[]>('/audit/external')} show={show} />;
}

export function AuditView({ project }: { project: string }): VNode {
  const [external, setExternal] = useState(false);
  const [round, setRound] = useState(0);
  const options: [boolean, string][] = [
    [false, 'Timeline'],
    [true, 'What left this machine'],
  ];
  return (
    <>
      <Header title="Audit" note="Every model call, tool run, decision and action">
        <Button onClick={() => setRound(round + 1)}>Refresh</Button>
      </Header>
      <div class="scroll">
        <div class="column roomy stack">
          <div role="status">
            <Chain key={round} />
          </div>
          <Segments label="Part of the log" options={options} value={external} onChange={setExternal} />
          {external ? <Outflows key={round} /> : <AllRows project={project} round={round} />}
        </div>
      </div>
    </>
  );
}
