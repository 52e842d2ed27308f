import type { Session } from '../../app/session.ts';
import type { AgentEvent, PermissionRequest } from '../../protocol/events.ts';
import { answerFrom, YES } from '../cli/typed-answer.ts';
import { counted, oneLine } from './layout.ts';
import type { Question, View } from './view.ts';

const NO = { key: 'n', label: 'No' };
/** More than this may have scrolled out of sight. */
const FEW_LINES = 8;

function questionFor({ tool, level, summary, preview = '', scopes, confirmation }: PermissionRequest): Question {
  const lines = `${summary}\n${preview}`.trimEnd().split('\n').length;
  const size = lines > FEW_LINES || summary.length > 600 ? `, all ${counted(lines, 'line')} above` : '';
  const title = `Allow this ${oneLine(tool)} call (level ${level}${size})?`;
  if (confirmation !== undefined)
    return { title, choices: [NO], hint: `To go on, type: ${confirmation}`, unbidden: true };
  return {
    title,
    choices: [...scopes.map((scope) => ({ key: YES[scope].key, label: `Yes, ${YES[scope].words}` })), NO],
    hint: 'Or type a reason for no.',
    unbidden: true,
  };
}

/** Puts approvals and the model's questions to the user. Each closes when any client has answered it. */
export function answerRequests(session: Session, view: View): (event: AgentEvent) => void {
  const open = new Map<string, AbortController>();
  let queue = Promise.resolve();
  const ask = (id: string, question: Question, answer: (typed: string) => void): void => {
    const closing = new AbortController();
    open.set(id, closing);
    queue = queue.then(async () => {
      const typed = closing.signal.aborted ? undefined : await view.ask(question, closing.signal);
      open.delete(id);
      if (typed !== undefined) answer(typed);
      else if (!closing.signal.aborted) session.send({ type: 'interrupt' });
    });
  };

  return (event) => {
    if (event.type === 'permission.requested') {
      const { id } = event;
      ask(id, questionFor(event), (typed) =>
        session.send({ type: 'permission.answer', id, answer: answerFrom(typed, event) }),
      );
    } else if (event.type === 'question.asked') {
      const { id, options } = event;
      const choices = options.map((option, index) => ({ key: String(index + 1), label: option }));
      const hint = options.length > 0 ? 'Or type an answer of your own.' : undefined;
      ask(id, { title: 'Your answer?', choices, hint, unbidden: true }, (typed) =>
        session.send({ type: 'question.answer', id, text: choices.find(({ key }) => key === typed)?.label ?? typed }),
      );
    } else if (event.type === 'permission.answered' || event.type === 'question.answered') open.get(event.id)?.abort();
    else if (event.type === 'result') for (const closing of open.values()) closing.abort();
  };
}
