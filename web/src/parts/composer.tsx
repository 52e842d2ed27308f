import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Work } from '../../../src/clients/server/routes/sessions.ts';
import { post } from '../state/api.ts';
import type { Conversation } from '../state/conversation.ts';
import { useCommand } from './asking.tsx';
import { Button, Problem, Segments } from './basics.tsx';

const MODES = {
  task: { button: 'Send', hint: 'Describe a task' },
  plan: { button: 'Plan', hint: 'Ask for a plan. The model may only read and search' },
  fix: { button: 'Run fix', hint: 'Describe the bug, or leave this empty to fix the failing tests' },
  steer: { button: 'Steer', hint: 'Steer the model. It reads this before its next step' },
};
const DRAFT = 'draft';
const isTouch = (): boolean => matchMedia('(pointer: coarse)').matches;

export function Composer({ conversation }: { conversation?: Conversation }): VNode {
  const [chosen, choose] = useState<'task' | 'plan' | 'fix'>('task');
  const [text, setText] = useState(() => sessionStorage.getItem(DRAFT) ?? '');
  const [test, setTest] = useState('');
  const [steered, setSteered] = useState('');
  const { run, send, busy, error } = useCommand(conversation?.id);
  useEffect(() => sessionStorage.setItem(DRAFT, text), [text]);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    // On a touch screen, the keyboard would cover the page.
    if (!conversation && !isTouch()) box.current?.focus();
  }, [conversation]);
  const mode = conversation?.working ? 'steer' : chosen;
  const words = text.trim();
  const ready = !busy && (mode === 'fix' || words !== '');
  const arrived = conversation?.timeline.items.findLast((item) => item.type === 'message' && item.from === 'user');
  useEffect(() => setSteered(''), [arrived]);

  async function submit(): Promise<void> {
    const work: Work =
      mode === 'fix'
        ? { type: 'fix', description: words || undefined, test: test.trim() || undefined }
        : { type: 'task', prompt: words, readOnly: mode === 'plan' };
    const path = conversation ? `/sessions/${conversation.id}/${mode === 'steer' ? 'commands' : 'turns'}` : '/sessions';
    const { session } = await post<{ session?: string }>(path, mode === 'steer' ? { type: mode, text: words } : work);
    // What was typed since then is the start of the next message.
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
    sessionStorage.removeItem(DRAFT);
    if (mode === 'steer') setSteered(words);
    if (session) location.hash = `#/work/${session}`;
  }

  function onKeyDown(event: KeyboardEvent): void {
    // A touch keyboard has no Shift-Enter, so there Enter only breaks the line.
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || isTouch()) return;
    event.preventDefault();
    if (ready) run(submit);
  }

  return (
    <div class="dock column">
      <Problem message={error} />
      <form class="composer" onSubmit={() => ready && run(submit)}>
        <textarea
          ref={box}
          aria-label="Message"
          rows={2}
          placeholder={MODES[mode].hint}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="row">
          {mode === 'steer' ? (
            <Button icon="stop" onClick={() => send({ type: 'interrupt' })}>
              Interrupt
            </Button>
          ) : (
            <Segments<typeof chosen>
              label="Kind of work"
              options={[
                ['task', 'Task'],
                ['plan', 'Plan'],
                ['fix', 'Fix'],
              ]}
              value={chosen}
              onChange={choose}
            />
          )}
          {mode === 'fix' ? (
            <input
              class="grow"
              aria-label="Test command"
              placeholder="Test command (detected if empty)"
              value={test}
              onInput={(event) => setTest(event.currentTarget.value)}
            />
          ) : (
            <span class="grow clip muted small" role="status">
              {mode === 'steer' && steered && `Queued: ${steered}`}
            </span>
          )}
          <Button look="primary" disabled={!ready}>
            {MODES[mode].button}
          </Button>
        </div>
      </form>
    </div>
  );
}
