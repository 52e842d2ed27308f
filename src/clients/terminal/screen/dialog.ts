import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import { clip, MARGIN, oneLine, type Page, rowsOf } from '../layout.ts';
import type { Theme } from '../theme.ts';
import type { Question } from '../view.ts';
import { LineEditor } from './line-editor.ts';
import type { Frame } from './screen.ts';

const MAX_CHOICES = 9;

/** A question in the editor's place. No single key answers it: a choice is typed or picked, and then entered. */
export class Dialog {
  readonly #question: Question;
  readonly #editor: LineEditor;
  readonly #answer: (typed: string | undefined) => void;

  constructor(question: Question, theme: Theme, answer: (typed: string | undefined) => void) {
    this.#question = question;
    this.#answer = answer;
    this.#editor = new LineEditor(theme, () => {});
    this.#editor.onSubmit = (text) => {
      const typed = text || question.fallback;
      if (typed) answer(typed);
    };
  }

  key(data: string): void {
    const { choices } = this.#question;
    const step = matchesKey(data, 'down') ? 1 : matchesKey(data, 'up') ? -1 : 0;
    if (matchesKey(data, 'escape') || matchesKey(data, 'ctrl+c')) this.#answer(undefined);
    else if (step === 0 || (this.#picked() < 0 && this.#editor.getText() !== '')) this.#editor.handleInput(data);
    else {
      const from = this.#picked() < 0 && step < 0 ? 0 : this.#picked();
      this.#editor.setText(choices.at((from + step) % choices.length)?.key ?? '');
    }
  }

  frame(page: Page): Frame {
    const { title, choices, hint = '' } = this.#question;
    const { paint } = page.theme;
    const picked = this.#picked();
    const start = Math.max(0, Math.min(picked - MAX_CHOICES + 2, choices.length - MAX_CHOICES));
    const listed = choices.slice(start, start + MAX_CHOICES).map(({ key, label }, index) => {
      const text = clip(oneLine(label), page.width - key.length - 5);
      return start + index === picked
        ? paint('accent', `→ ${paint('bold', key)}  ${text}`)
        : `${MARGIN}${paint('accent', key)}  ${text}`;
    });
    const more = choices.length - start - listed.length;
    const above = [
      ...rowsOf(page, title, { rest: '', style: 'bold' }),
      ...listed,
      ...(more > 0 ? [MARGIN + paint('dim', `↓ ${more} more`)] : []),
      ...(hint ? rowsOf(page, hint, { style: 'dim' }) : []),
    ];
    const { rows, caret } = this.#editor.frame(page.width);
    return { rows: [...above, ...rows], caret: { ...caret, row: above.length + caret.row } };
  }

  #picked(): number {
    const typed = this.#editor.getText().toLowerCase() || this.#question.fallback;
    return this.#question.choices.findIndex(({ key }) => key === typed);
  }
}
