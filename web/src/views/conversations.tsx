import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ConversationSummary } from '../../../src/app/conversations.ts';
import type { Overview } from '../../../src/clients/server/routes/status.ts';
import { Await, Button, Empty, Header, Problem, Search, Tag } from '../parts/basics.tsx';
import { query, request } from '../state/api.ts';
import { useAction, useLoad, useSettled } from '../state/hooks.ts';
import { moment } from '../text/format.ts';

const PAGE = 50;
const FORMATS = [
  { format: 'markdown', words: 'Markdown', extension: 'md' },
  { format: 'jsonl', words: 'JSON', extension: 'jsonl' },
];

/** A plain link cannot carry the token. */
async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Results({ q, current }: { q: string; current: Overview['current'] }): VNode {
  const [offset, setOffset] = useState(0);
  const found = useLoad<ConversationSummary[]>(`/sessions${query({ q, offset, limit: PAGE + 1 })}`);
  const { run, error } = useAction();

  const row = ({ id, title, updated }: ConversationSummary): VNode => (
    <li key={id} class="row">
      <a class="grow title" href={`#/work/${id}`}>
        <strong class="clip">{title}</strong>
        <span class="muted small clip">{`${moment(updated)} · ${id}`}</span>
      </a>
      {current?.session === id && current.working && <Tag tone="good">at work</Tag>}
      <span class="row exports">
        {FORMATS.map(({ format, words, extension }) => (
          <Button
            key={format}
            look="quiet"
            icon="down"
            label={`Export as ${words}: ${title}`}
            onClick={() => run(() => download(`/sessions/${id}/export?format=${format}`, `${id}.${extension}`))}
          >
            {words}
          </Button>
        ))}
      </span>
    </li>
  );

  const list = (rows: ConversationSummary[]): VNode => {
    if (rows.length === 0 && q) return <Empty icon="search" title={`No conversation holds “${q}”`} />;
    if (rows.length === 0)
      return (
        <Empty icon="conversations" title="No conversations yet">
          <p>Those that you hold here or in the terminal are saved, and can be resumed from either.</p>
          <a href="#/work/new">Start one</a>
        </Empty>
      );
    return (
      <>
        <Problem message={error} />
        <ul class="card list">{rows.slice(0, PAGE).map(row)}</ul>
        <div class="row pager">
          {offset > 0 && <Button onClick={() => setOffset(offset - PAGE)}>Newer</Button>}
          {rows.length > PAGE && <Button onClick={() => setOffset(offset + PAGE)}>Older</Button>}
        </div>
      </>
    );
  };
  return <Await loaded={found} show={list} />;
}

export function ConversationsView({ overview }: { overview: Overview }): VNode {
  const [typed, setTyped] = useState('');
  const q = useSettled(typed.trim());
  return (
    <>
      <Header title="Conversations" note="Open one to resume it" />
      <div class="scroll">
        <div class="column stack">
          <Search label="Search what was said" value={typed} onInput={setTyped} />
          <Results key={q} q={q} current={overview.current} />
        </div>
      </div>
    </>
  );
}
