import type { VNode } from 'preact';
import type { Outcome, ResultEvent } from '../../../src/protocol/events.ts';
import type { Item, Reply, ToolRun } from '../state/timeline.ts';
import { counted, moment, number } from '../text/format.ts';
import { ApprovalCard, answerInWords, QuestionCard, Request } from './asking.tsx';
import { Callout, CopyButton, Fold, Tag, type Tone } from './basics.tsx';
import { Diff } from './diff.tsx';
import { Icon } from './icon.tsx';
import { Markdown } from './markdown.tsx';

export const OUTCOMES: Record<Outcome, [words: string, tone: Tone]> = {
  done: ['Done', 'plain'],
  fixed: ['Fixed', 'good'],
  nothing_to_fix: ['Nothing to fix', 'good'],
  not_fixed: ['Not fixed', 'bad'],
  error: ['Failed', 'bad'],
  blocked: ['Blocked', 'warn'],
  loop: ['Stopped in a loop', 'warn'],
  limit: ['Stopped at a limit', 'warn'],
  interrupted: ['Interrupted', 'warn'],
};

const PLACES = { device: 'on this device', lan: 'on the local network', remote: 'remote' };
const RESTORED = { undo: 'Undid the changes to', redo: 'Redid the changes to', rewind: 'Restored' };
const MAX_NAMED = 8;

export const named = (paths: readonly string[]): string =>
  paths.length > MAX_NAMED || paths.length === 0 ? counted(paths.length, 'file') : paths.join(', ');

function ReplyEntry({ reply: { label, text, reasoning, streaming } }: { reply: Reply }): VNode | null {
  if (streaming && !text && !reasoning) return null;
  return (
    <div class="reply" aria-busy={streaming}>
      {label && (
        <p class="byline">
          <span class="clip">{label.model}</span>
          <Tag tone={label.location === 'device' ? 'plain' : 'warn'}>{PLACES[label.location]}</Tag>
        </p>
      )}
      {reasoning && <Fold class="aside" head="Reasoning" body={() => <p class="lines">{reasoning}</p>} />}
      {text.trim() && <Markdown text={text} />}
    </div>
  );
}

function ToolEntry({
  run: { name, summary, output, finished, mustFail },
  live,
}: {
  run: ToolRun;
  live: boolean;
}): VNode {
  const status = finished?.status ?? (live ? 'running' : 'stopped');
  const asMeant = mustFail && status === 'failed';
  const icon = status === 'ok' || asMeant ? 'check' : status === 'failed' ? 'cross' : 'barred';
  const head = (
    <>
      <strong>{name}</strong>
      <code class="clip grow">{summary}</code>
      <span class={`outcome ${asMeant ? 'ok' : status}`}>
        {status === 'running' ? <span class="spinner" /> : <Icon name={icon} />}
        {asMeant ? 'canary fails, as it must' : finished?.exitCode ? `exit ${finished.exitCode}` : status}
      </span>
    </>
  );
  const body = (): VNode =>
    finished?.diff ? (
      <Diff patch={finished.diff} />
    ) : (
      <>
        {(summary.length > 30 || summary.includes('\n')) && <pre class="output whole">{summary}</pre>}
        <div class="tail">
          <pre class="output">{output || 'No output.'}</pre>
        </div>
      </>
    );
  const worthShowing = finished ? status === 'refused' || finished.diff !== undefined : output !== '';
  return <Fold class="tool" head={head} body={body} open={worthShowing} />;
}

function Verdict({ result, turn, session }: { result: ResultEvent; turn?: number; session: string }): VNode {
  const { outcome, reason, changed, sentTo = [], usage } = result;
  const [words, tone] = OUTCOMES[outcome] ?? [outcome, 'plain'];
  const facts = [
    changed.length > 0 ? `Changed ${named(changed)}` : 'No files changed',
    sentTo.length > 0 ? `Data went to ${sentTo.join(', ')}` : 'Nothing left this machine',
    usage?.input && `${number(usage.input)} tokens in, ${number(usage.output)} out so far`,
  ];
  return (
    <div class="verdict">
      <Callout tone={tone} title={words}>
        {outcome !== 'done' && outcome !== 'interrupted' && <p class="lines">{reason}</p>}
        <p class="muted small">{facts.filter(Boolean).join(' · ')}</p>
        {changed.length > 0 && <a href={`#/review/${session}/${turn ?? ''}`}>Review the changes</a>}
      </Callout>
    </div>
  );
}

export function FixSummary({ markdown, open }: { markdown: string; open?: boolean }): VNode {
  const body = (): VNode => (
    <div class="stack padded">
      <Markdown text={markdown} />
      <div>
        <CopyButton text={markdown}>Copy as Markdown</CopyButton>
      </div>
    </div>
  );
  return <Fold class="tool" head={<strong>Fix summary</strong>} body={body} open={open} />;
}

export interface EntryProps {
  item: Item;
  /** It belongs to the turn that is running. */
  live: boolean;
  session: string;
  /** For a result: the turn that it ends. */
  turn?: number;
}

export function Entry({ item, live, session, turn }: EntryProps): VNode | null {
  switch (item.type) {
    case 'turn.started':
      return (
        <h2 class="turn">
          Turn {item.turn} <time dateTime={item.time}>{moment(item.time)}</time>
        </h2>
      );
    case 'message':
      if (item.from === 'harness')
        return <Fold class="aside" head="What bugbuster told the model" body={() => <pre>{item.text}</pre>} />;
      return (
        <div class="said">
          <span class="unseen">You said: </span>
          <p class="lines">{item.text}</p>
          {item.images?.length ? <Tag>{counted(item.images.length, 'image')}</Tag> : null}
        </div>
      );
    case 'reply':
      return <ReplyEntry reply={item} />;
    case 'tool':
      return <ToolEntry run={item} live={live} />;
    case 'permission.requested':
      if (live && !item.answer) return <ApprovalCard request={item} session={session} />;
      return (
        <Fold class="aside" head={`${answerInWords(item)} · ${item.tool}`} body={() => <Request request={item} />} />
      );
    case 'question.asked':
      if (live && item.answer === undefined) return <QuestionCard item={item} session={session} />;
      return (
        <Callout tone="plain" title={item.question}>
          <p class="lines">{item.answer || 'Not answered.'}</p>
        </Callout>
      );
    case 'fix.phase':
      return (
        <p class="phase">
          <strong>{item.phase}</strong>
          <span class="lines">{item.detail}</span>
        </p>
      );
    case 'fix.summary':
      return <FixSummary markdown={item.markdown} />;
    case 'notice':
      return (
        <Callout tone={item.level === 'warning' ? 'warn' : 'plain'}>
          <p class="lines">{item.text}</p>
        </Callout>
      );
    case 'files.restored':
      return <Callout tone="plain">{`${RESTORED[item.by]} ${named(item.paths)}.`}</Callout>;
    case 'result':
      return <Verdict result={item} turn={turn} session={session} />;
  }
}
