import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Command } from '../../../src/protocol/commands.ts';
import type { Answer } from '../../../src/protocol/events.ts';
import { post } from '../state/api.ts';
import { type Action, useAction } from '../state/hooks.ts';
import type { Approval, Question } from '../state/timeline.ts';
import { LEVELS } from '../text/format.ts';
import { Button, Problem, Tag } from './basics.tsx';
import { Diff } from './diff.tsx';
import { Icon } from './icon.tsx';

const SCOPES = { once: 'once', conversation: 'for this conversation', project: 'for this project' };

/** The second click of a double click must not allow the next call, which appears in the same place. */
const ARMING_MS = 500;

export function useCommand(session: string | undefined): Action & { send(command: Command): void } {
  const action = useAction();
  return { ...action, send: (command) => action.run(() => post(`/sessions/${session}/commands`, command)) };
}

export function answerInWords({ answer }: Approval): string {
  if (!answer) return 'Not answered';
  return answer.allow ? `Allowed ${SCOPES[answer.scope]}` : `Refused${answer.reason ? `: ${answer.reason}` : ''}`;
}

/** The call is shown whole, above the buttons, so that no part of it can hide behind a scroll bar. */
export function Request({ request: { summary, reasons, preview } }: { request: Approval }): VNode {
  return (
    <div class="stack">
      <pre class="call">{summary}</pre>
      {preview && (preview.startsWith('diff --git ') ? <Diff patch={preview} /> : <pre class="call">{preview}</pre>)}
      {reasons.map((why) => (
        <p key={why}>This call {why}.</p>
      ))}
    </div>
  );
}

/** It never takes the focus: a key meant for the message box must not answer it. */
export function ApprovalCard({ request, session }: { request: Approval; session: string }): VNode {
  const { id, tool, level, scopes, confirmation } = request;
  const { send, error } = useCommand(session);
  const [typed, setTyped] = useState('');
  const [reason, setReason] = useState('');
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);
  const answer = (given: Answer): void => send({ type: 'permission.answer', id, answer: given });
  return (
    <section class={`ask level-${level}`} aria-label="Approval needed">
      <header>
        <Icon name="lock" />
        <h3 class="grow">Approval needed: {tool}</h3>
        <Tag tone={level === 3 ? 'bad' : 'warn'}>{`Level ${level} · ${LEVELS[level]}`}</Tag>
      </header>
      <Request request={request} />
      {confirmation && (
        <label class="field">
          <span>To allow it, type “{confirmation}”</span>
          <input autocomplete="off" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
        </label>
      )}
      <div class="row">
        {scopes.map((scope) => (
          <Button
            key={scope}
            look={scope === 'once' ? 'primary' : undefined}
            disabled={!armed || (confirmation !== undefined && typed.trim() !== confirmation)}
            onClick={() => answer({ allow: true, scope, typed: confirmation && typed })}
          >
            Allow {SCOPES[scope]}
          </Button>
        ))}
      </div>
      <form class="row" onSubmit={() => answer({ allow: false, reason: reason.trim() || undefined })}>
        <input
          class="grow"
          aria-label="Why not, for the model"
          placeholder="Why not, for the model (optional)"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        <Button look="danger">Refuse</Button>
      </form>
      <Problem message={error} />
    </section>
  );
}

export function QuestionCard({ item: { id, question, options }, session }: { item: Question; session: string }): VNode {
  const { send, error } = useCommand(session);
  const [text, setText] = useState('');
  const answer = (words: string): void => send({ type: 'question.answer', id, text: words });
  return (
    <section class="ask question" aria-label="The model asks">
      <header>
        <Icon name="conversations" />
        <h3 class="grow">The model asks</h3>
        <span class="muted">An answer grants nothing</span>
      </header>
      <p class="lines">{question}</p>
      {options.length > 0 && (
        <div class="row">
          {options.map((option) => (
            <Button key={option} onClick={() => answer(option)}>
              {option}
            </Button>
          ))}
        </div>
      )}
      <form class="row" onSubmit={() => answer(text)}>
        <input
          class="grow"
          aria-label="Your answer"
          placeholder="Your answer"
          required
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <Button look="primary">Answer</Button>
      </form>
      <Problem message={error} />
    </section>
  );
}
