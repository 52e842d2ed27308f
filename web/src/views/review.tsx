import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TurnSummary, UndoRequest } from '../../../src/app/review.ts';
import type { Rollback } from '../../../src/workspace/undo/history.ts';
import { Await, Button, Callout, Empty, Header, Problem, Select } from '../parts/basics.tsx';
import { Diff } from '../parts/diff.tsx';
import { FixSummary, named } from '../parts/entry.tsx';
import { post } from '../state/api.ts';
import type { Conversation } from '../state/conversation.ts';
import { useAction, useLoad } from '../state/hooks.ts';
import type { EventOf } from '../state/timeline.ts';
import { counted, moment } from '../text/format.ts';

const shortened = (task: string): string => task.replace(/^(.{48}).{2,}/su, '$1…');

function inWords(verb: 'undo' | 'redo', rollback: Rollback | null): string {
  if (!rollback) return `There is nothing to ${verb}.`;
  const { restored, git, lost, uncovered } = rollback;
  const sentences = [
    `${verb === 'undo' ? 'Undid' : 'Redid'} the changes to ${named(restored)}.`,
    git && "Git's refs, index and stashes went with them.",
    lost.length > 0 && `Not restored, because there was no copy: ${lost.join(', ')}.`,
    uncovered.length > 0 && `Not covered, because their tools rebuild them: ${uncovered.join(', ')}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function summaryOf({ timeline }: Conversation, turn: number): EventOf<'fix.summary'> | undefined {
  let current = 0;
  return timeline.items.find((item): item is EventOf<'fix.summary'> => {
    if (item.type === 'turn.started') current = item.turn;
    return current === turn && item.type === 'fix.summary';
  });
}

function NothingYet(): VNode {
  return (
    <Empty icon="review" title="Nothing to review yet">
      <p>The changes of each turn appear here. You can undo a whole turn, or one file of it.</p>
      <a href="#/conversations">Open an earlier conversation</a>
    </Empty>
  );
}

function Turn({
  conversation,
  turns,
  wanted,
}: {
  conversation: Conversation;
  turns: TurnSummary[];
  wanted?: number;
}): VNode {
  const { id, working, timeline } = conversation;
  const latest = turns.findLast(({ changed }) => changed.length > 0) ?? turns.at(-1);
  const shown = turns.find(({ turn }) => turn === wanted) ?? latest;
  const version = timeline.revision;
  const patch = useLoad<{ diff: string }>(shown && `/sessions/${id}/turns/${shown.turn}/diff`, { version });
  const { run, busy, error } = useAction();
  const [report, setReport] = useState('');
  if (!shown) return <NothingYet />;

  const { turn, changed, time } = shown;
  const summary = summaryOf(conversation, turn);
  const disabled = busy || working;
  const rollBack = (verb: 'undo' | 'redo', body?: UndoRequest): void =>
    run(async () => {
      // Otherwise the view would move on to another turn, and a second click would undo that one.
      location.replace(`#/review/${id}/${turn}`);
      setReport('');
      setReport(inWords(verb, (await post<{ rollback: Rollback | null }>(`/sessions/${id}/${verb}`, body)).rollback));
    });
  const undoFile = (path: string): VNode | false =>
    changed.includes(path) && (
      <Button
        look="quiet"
        icon="undo"
        label={`Undo ${path}`}
        disabled={disabled}
        onClick={() => rollBack('undo', { turn, path })}
      >
        Undo
      </Button>
    );
  const changes = ({ diff }: { diff: string }): VNode =>
    diff ? (
      <Diff key={turn} patch={diff} split actionFor={undoFile} />
    ) : (
      <Empty icon="review" title="No changes stand">
        <p>This turn changed no file, or its changes were undone.</p>
      </Empty>
    );

  return (
    <>
      <h2 class="unseen">Turn {turn}</h2>
      <div class="row toolbar">
        <Select
          label="Turn"
          value={`${turn}`}
          options={turns.map((one) => [`${one.turn}`, `Turn ${one.turn} · ${shortened(one.task)}`])}
          onChange={(value) => location.assign(`#/review/${id}/${value}`)}
        />
        <span class="grow muted small">{`${counted(changed.length, 'file')} changed · ${moment(time)}`}</span>
        <Button icon="redo" disabled={disabled} onClick={() => rollBack('redo')}>
          Redo
        </Button>
        <Button icon="undo" disabled={disabled} onClick={() => rollBack('undo', { turn })}>
          Undo this turn
        </Button>
      </div>
      {working && <Callout tone="plain">A turn is running. Undo is back once it has ended.</Callout>}
      <Problem message={error} />
      <div role="status">{report && <Callout tone="plain">{report}</Callout>}</div>
      <Await loaded={patch} show={changes} />
      {summary && <FixSummary markdown={summary.markdown} open />}
    </>
  );
}

export function ReviewView({ conversation, turn }: { conversation?: Conversation; turn?: number }): VNode {
  const version = `${conversation?.timeline.revision} ${conversation?.working}`;
  const ready = conversation?.loaded || conversation?.error;
  const turns = useLoad<TurnSummary[]>(ready ? `/sessions/${conversation.id}/turns` : undefined, { version });
  return (
    <>
      <Header title="Review" note="What each turn changed" />
      <div class="scroll">
        <div class="column wide stack">
          {conversation ? (
            <Await loaded={turns} show={(all) => <Turn conversation={conversation} turns={all} wanted={turn} />} />
          ) : (
            <NothingYet />
          )}
        </div>
      </div>
    </>
  );
}
