import type { VNode } from 'preact';
import { useEffect, useErrorBoundary } from 'preact/hooks';
import { messageOf } from '../../src/base/errors.ts';
import type { Overview } from '../../src/clients/server/routes/status.ts';
import { Await, Problem } from './parts/basics.tsx';
import { Navigation, VIEWS, type View } from './parts/navigation.tsx';
import { hasToken } from './state/api.ts';
import { type Conversation, useConversation } from './state/conversation.ts';
import { type Loaded, useLoad, useWatched } from './state/hooks.ts';
import { lastPart } from './text/format.ts';
import { AuditView } from './views/audit.tsx';
import { ConversationsView } from './views/conversations.tsx';
import { ReviewView } from './views/review.tsx';
import { SignIn } from './views/sign-in.tsx';
import { StatusView } from './views/status.tsx';
import { WorkView } from './views/work.tsx';

const POLL_MS = 1500;

interface ContentProps {
  view: View;
  overview: Overview;
  conversation?: Conversation;
  turn?: number;
}

function Content({ view, overview, conversation, turn }: ContentProps): VNode {
  const [fault] = useErrorBoundary();
  if (fault)
    return <Problem message={`This view could not be drawn: ${messageOf(fault)}`} retry={() => location.reload()} />;
  switch (view) {
    case 'work':
      return <WorkView overview={overview} conversation={conversation} />;
    case 'review':
      return <ReviewView conversation={conversation} turn={turn} />;
    case 'conversations':
      return <ConversationsView overview={overview} />;
    case 'audit':
      return <AuditView project={overview.project} />;
    case 'status':
      return <StatusView overview={overview} />;
  }
}

/** The address is `#/<view>/<conversation or "new">/<turn>`. */
function Shell({ overview, loading }: { overview: Overview; loading: Loaded<Overview> }): VNode {
  const trouble = loading.error?.message;
  const { current, project } = overview;
  const hash = useWatched(window, 'hashchange', () => location.hash);
  const [, name = '', given, turn] = /^#\/(\w+)(?:\/([\w-]+))?(?:\/(\d+))?/.exec(hash) ?? [];
  const view = Object.hasOwn(VIEWS, name) ? (name as View) : 'work';
  const session = given === 'new' ? undefined : (given ?? current?.session);
  const conversation = useConversation(session);
  const waiting = current?.waiting ? current.session : undefined;
  const isElsewhere = current?.working && session !== current.session;
  const asks = waiting && (view !== 'work' || isElsewhere);
  const last = conversation?.timeline.items.at(-1);
  // The stream knows sooner than the next poll.
  useEffect(loading.reload, [conversation?.working, last?.type === 'permission.requested' && last]);

  useEffect(() => {
    document.title = `${waiting ? '● Answer needed' : VIEWS[view]} · ${lastPart(project)} · bugbuster`;
  }, [view, waiting]);
  useEffect(() => {
    // A screen reader then says which view has opened.
    if (hash) document.querySelector('h1')?.focus();
  }, [view]);

  return (
    <div class="shell">
      <Navigation view={view} session={session} overview={overview} />
      <main>
        <div role="alert">
          {trouble && <p class="banner bad">{trouble} Trying again.</p>}
          {!trouble && (asks || (isElsewhere && view === 'work')) && (
            <p class={asks ? 'banner warn' : 'banner plain'}>
              {asks ? 'The agent waits for your answer.' : 'Another conversation is at work.'}{' '}
              <a href={`#/work/${current?.session}`}>Show it</a>
            </p>
          )}
        </div>
        <Content key={view} view={view} overview={overview} conversation={conversation} turn={Number(turn)} />
      </main>
    </div>
  );
}

export function App(): VNode {
  const overview = useLoad<Overview>(hasToken() ? '/overview' : undefined, { every: POLL_MS });
  useEffect(() => {
    // The page's policy allows no form to be sent: each one's own handler does the work.
    addEventListener('submit', (event) => event.preventDefault());
  }, []);
  const { data, error } = overview;
  if (!hasToken() || error?.status === 401 || error?.status === 429) return <SignIn />;
  if (data) return <Shell overview={data} loading={overview} />;
  return (
    <main class="scroll centred">
      <Await loaded={overview} show={() => null} />
    </main>
  );
}
