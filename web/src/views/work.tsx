import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Overview } from '../../../src/clients/server/routes/status.ts';
import { Button, Callout, Empty, Header, Problem, Waiting } from '../parts/basics.tsx';
import { Composer } from '../parts/composer.tsx';
import { Entry, type EntryProps, OUTCOMES } from '../parts/entry.tsx';
import { Icon } from '../parts/icon.tsx';
import { SetupPanel, useSetup } from '../parts/setup.tsx';
import type { Conversation } from '../state/conversation.ts';
import type { Item } from '../state/timeline.ts';
import { counted, lastPart } from '../text/format.ts';

const PAGE = 50;
const PHASES = ['reproduce', 'plan', 'edit', 'verify'] as const;
const NEAR_END_PIXELS = 60;

const isUnanswered = (item?: Item): boolean =>
  (item?.type === 'permission.requested' || item?.type === 'question.asked') && item.answer === undefined;

function Kept(props: EntryProps): VNode {
  return useMemo(() => <Entry {...props} />, [props.item, props.live]);
}

/** The latest items, and earlier ones on request. It follows the end until the user scrolls away from it. */
function Log({ conversation: { id, timeline, working } }: { conversation: Conversation }): VNode {
  const { items, turnStart, activity } = timeline;
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const lastTop = useRef(0);
  /** The first item shown, while the user is reading further up. */
  const [held, hold] = useState<number>();
  const latest = Math.max(0, items.length - PAGE);
  const from = Math.min(held ?? latest, latest);

  const toEnd = (): void => scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  useEffect(() => {
    const observer = new ResizeObserver(() => follows.current && toEnd());
    for (const box of [content.current, scroller.current]) if (box) observer.observe(box);
    return () => observer.disconnect();
  }, []);
  const onScroll = (box: HTMLElement): void => {
    const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PIXELS;
    if (atEnd || box.scrollTop < lastTop.current) follows.current = atEnd;
    lastTop.current = box.scrollTop;
    hold(follows.current ? undefined : from);
  };
  const showEarlier = (): void => {
    follows.current = false;
    // At the very top, a browser does not keep the reader's place when more is put above it.
    scroller.current?.scrollBy({ top: 1 });
    hold(Math.max(0, from - PAGE));
  };
  const turnBefore = (end: number): number | undefined =>
    items.findLast((item, index): item is Item & { turn: number } => index < end && item.type === 'turn.started')?.turn;

  const cutShort = !working && items.findLast(({ type }) => type === 'result' || type === 'turn.started');
  return (
    <section
      ref={scroller}
      class="scroll"
      aria-label="Conversation"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={(event) => onScroll(event.currentTarget)}
    >
      <div ref={content} class="column log">
        {from > 0 && (
          <div class="earlier">
            <Button onClick={showEarlier}>Show earlier ({counted(from, 'step')})</Button>
          </div>
        )}
        {items.slice(from).map((item, offset) => (
          <Kept
            key={from + offset}
            item={item}
            session={id}
            live={working && from + offset >= turnStart}
            turn={item.type === 'result' ? turnBefore(from + offset) : undefined}
          />
        ))}
        {working && !isUnanswered(items.at(-1)) && <Waiting label="Working" {...activity} />}
        {cutShort && cutShort.type === 'turn.started' && (
          <Callout tone="plain">
            This turn has no result yet. Another bugbuster process is running it, or was ended while it did.
          </Callout>
        )}
      </div>
      {held !== undefined && (
        <div class="to-end">
          <Button icon="down" onClick={toEnd}>
            {working && isUnanswered(items.at(-1)) ? 'An answer is needed' : 'Latest'}
          </Button>
        </div>
      )}
    </section>
  );
}

function Welcome({ overview }: { overview: Overview }): VNode {
  return (
    <Empty icon="work" title={`What should change in ${lastPart(overview.project)}?`}>
      <dl class="modes">
        <dt>Task</dt>
        <dd>The model reads, edits and runs commands. You can review and undo each turn.</dd>
        <dt>Plan</dt>
        <dd>It only reads and searches, then says what it would do.</dd>
        <dt>Fix</dt>
        <dd>It works on the failing tests. Only a passing run counts as fixed.</dd>
      </dl>
    </Empty>
  );
}

function NoModel(): VNode {
  const setup = useSetup();
  return (
    <div class="column stack">
      <Empty icon="status" title="No model is chosen yet">
        <p>
          bugbuster looks for a model server on this machine, and otherwise offers to run a model itself. Nothing is
          installed or downloaded before you agree.
        </p>
        <Button look="primary" disabled={setup.running} onClick={() => setup.send({ type: 'choose' })}>
          Choose a model
        </Button>
      </Empty>
      <SetupPanel setup={setup} />
    </div>
  );
}

/** One line for a screen reader, in place of every token as it streams. */
function announcement({ working, timeline: { items, phase } }: Conversation): string {
  const last = items.at(-1);
  if (working)
    return isUnanswered(last) ? 'An answer is needed, at the end of the conversation.' : (phase ?? 'Working');
  return last?.type === 'result' ? `${OUTCOMES[last.outcome]?.[0]}. ${last.reason}` : '';
}

export function WorkView({ overview, conversation }: { overview: Overview; conversation?: Conversation }): VNode {
  const first = conversation?.timeline.items.find((item) => item.type === 'turn.started');
  const phase = conversation?.working ? conversation.timeline.phase : undefined;
  const started = conversation?.loaded && !conversation.error && conversation.timeline.items.length > 0;
  const idle = (): VNode => {
    if (conversation?.error) return <Problem message={conversation.error.message} />;
    if (conversation && !conversation.loaded) return <Waiting />;
    return overview.model ? <Welcome overview={overview} /> : <NoModel />;
  };
  return (
    <>
      <Header title="Work" note={conversation ? first?.task : 'A new conversation'}>
        {phase && (
          <ol class="phases" aria-label="Phases of the fix">
            {PHASES.map((name) => (
              <li key={name} aria-current={name === phase ? 'step' : undefined}>
                {name}
              </li>
            ))}
          </ol>
        )}
        {conversation && (
          <a class="button" href="#/work/new" aria-label="New conversation">
            <Icon name="plus" />
            New
          </a>
        )}
      </Header>
      <p class="unseen" role="status">
        {conversation?.loaded && announcement(conversation)}
      </p>
      {started ? <Log key={conversation.id} conversation={conversation} /> : <div class="scroll centred">{idle()}</div>}
      {overview.model && !conversation?.error && <Composer conversation={conversation} />}
    </>
  );
}
