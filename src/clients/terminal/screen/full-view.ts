import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import { inert } from '../../cli/terminal-text.ts';
import { MARGIN } from '../layout.ts';
import { Theme } from '../theme.ts';
import { QUIET_MS, type Question, type View, type ViewHost } from '../view.ts';
import { completionFor } from './completion.ts';
import { Dialog } from './dialog.ts';
import { listenToKeyboard } from './keyboard.ts';
import { LineEditor } from './line-editor.ts';
import { type Frame, Screen } from './screen.ts';

const FRAME_MS = 25;
/** A window that is being dragged is not drawn in, since each size that it passes through wraps the rows anew. */
const RESIZE_MS = 60;
const MIN_WIDTH = 20;
const BELL = '\x07';

interface Asking {
  dialog: Dialog;
  close(typed?: string): void;
  /** While it runs, keys still go to the draft. */
  quiet?: NodeJS.Timeout;
}

/** The editor, the live rows and the status line, below a transcript in the terminal's own scrollback. */
export class FullView implements View {
  readonly theme: Theme;
  readonly #screen = new Screen();
  readonly #editor: LineEditor;
  readonly #final: string[] = [];
  #host?: ViewHost;
  #stopListening?: () => void;
  #asking?: Asking;
  #frame?: NodeJS.Timeout;
  #echo?: NodeJS.Immediate;
  #resizing?: NodeJS.Timeout;
  #hasHistory = false;
  #warnedOfExit = false;

  constructor(env: NodeJS.ProcessEnv) {
    this.theme = new Theme(env, false);
    this.#editor = new LineEditor(this.theme, () => this.#drawSoon());
  }

  get width(): number {
    return Math.max(MIN_WIDTH, process.stdout.columns || 80);
  }

  start(host: ViewHost): void {
    this.#host = host;
    this.#editor.setAutocompleteProvider(completionFor(host));
    process.stdout.on('resize', () => {
      clearTimeout(this.#resizing);
      this.#resizing = setTimeout(() => {
        this.#resizing = undefined;
        this.#draw();
      }, RESIZE_MS);
    });
    this.#listen();
  }

  print(rows: readonly string[]): void {
    for (const row of rows) this.#final.push(row);
    this.refresh();
  }

  refresh(): void {
    this.#frame ??= setTimeout(() => this.#draw(), FRAME_MS);
  }

  ready(): void {
    this.#drawSoon();
  }

  ask(question: Question, signal?: AbortSignal): Promise<string | undefined> {
    this.#asking?.close();
    return new Promise((resolve) => {
      const close = (typed?: string): void => {
        clearTimeout(asking.quiet);
        if (this.#asking === asking) this.#asking = undefined;
        this.#drawSoon();
        resolve(typed);
      };
      const asking: Asking = { dialog: new Dialog(question, this.theme, close), close };
      const arm = (): void => {
        asking.quiet = undefined;
        this.#draw();
      };
      this.#asking = asking;
      signal?.addEventListener('abort', () => close());
      if (question.unbidden) {
        asking.quiet = setTimeout(arm, QUIET_MS);
        process.stdout.write(BELL);
      }
      this.#drawSoon();
    });
  }

  offerDraft(text: string): void {
    this.#editor.setText([this.#editor.getExpandedText(), inert(text)].filter(Boolean).join('\n'));
    this.refresh();
  }

  close(): void {
    if (!this.#stopListening) return;
    this.#screen.clear(this.#final.splice(0), this.#columns(), this.#height());
    this.#stopListening();
    this.#stopListening = undefined;
  }

  #listen(): void {
    this.#stopListening = listenToKeyboard({
      key: (data) => this.#key(data),
      background: (isLight) => {
        this.theme.light = isLight;
        this.refresh();
      },
      // A process that the hang-up's signal does not reach must end all the same.
      hangUp: () => process.kill(process.pid, 'SIGHUP'),
    });
    this.#draw();
  }

  #key(data: string): void {
    const host = this.#host;
    const editor = this.#editor;
    if (!host) return;
    const wasWarned = this.#warnedOfExit;
    this.#warnedOfExit = false;
    this.#asking?.quiet?.refresh();
    this.#drawSoon();
    if (matchesKey(data, 'ctrl+z')) this.#suspend();
    else if (this.#asking && !this.#asking.quiet) this.#asking.dialog.key(data);
    else if (matchesKey(data, 'escape') && !editor.isShowingAutocomplete()) host.interrupt();
    else if (matchesKey(data, 'ctrl+o')) host.toggleReasoning();
    else if (matchesKey(data, 'ctrl+d') && editor.getText() === '') host.exit();
    else if (!matchesKey(data, 'ctrl+c')) this.#edit(data, host);
    else if (editor.getText() !== '') editor.setText('');
    else if (wasWarned) host.exit();
    else this.#warnedOfExit = !host.interrupt();
  }

  #edit(data: string, host: ViewHost): void {
    const editor = this.#editor;
    const typed = editor.getText().trim();
    const loadHistory = (): void => {
      if (this.#hasHistory) return;
      this.#hasHistory = true;
      for (const prompt of host.history()) editor.addToHistory(inert(prompt).replaceAll('\t', '    '));
    };
    if (matchesKey(data, 'up')) loadHistory();
    editor.onSubmit = (text) => {
      if (!text) return;
      loadHistory();
      editor.addToHistory(text);
      host.submit(text, typed);
    };
    // With the kitty keyboard protocol, these two come in a form that the editor does not know.
    editor.handleInput(matchesKey(data, 'ctrl+j') || matchesKey(data, 'alt+enter') ? '\n' : data);
  }

  /** In raw mode the terminal sends no signal for Ctrl-Z. The process stands still inside `kill`, until `fg`. */
  #suspend(): void {
    this.close();
    process.kill(0, 'SIGTSTP');
    this.#listen();
  }

  /** Before anything else that is waiting, but once for all the keys that came together. */
  #drawSoon(): void {
    this.#echo ??= setImmediate(() => {
      this.#echo = undefined;
      this.#draw();
    });
  }

  #draw(): void {
    clearTimeout(this.#frame);
    this.#frame = undefined;
    if (!this.#host || !this.#stopListening || this.#resizing) return;
    this.#screen.draw(this.#final.splice(0), this.#compose(this.#host), this.#columns(), this.#height());
  }

  #compose(host: ViewHost): Frame {
    const { paint } = this.theme;
    const asking = this.#asking;
    const isAsking = asking && !asking.quiet;
    const { rows, caret, menu } = isAsking
      ? { ...asking.dialog.frame(this), menu: [] }
      : this.#editor.frame(this.width);
    const pause = ['', paint('dim', 'A question is waiting. It takes keys once you pause.')];
    const above = [...(isAsking ? [] : asking ? pause : host.liveRows()), ''];
    const status = this.#warnedOfExit ? MARGIN + paint('warning', 'Press Ctrl-C again to leave.') : host.statusRow();
    return {
      rows: [...above, ...rows, '', ...(menu.length > 0 ? menu : [status])],
      caret: { ...caret, row: above.length + caret.row },
      parked: above.length > 1 && this.#editor.getText() === '',
    };
  }

  #columns(): number {
    return process.stdout.columns || this.width;
  }

  #height(): number {
    return process.stdout.rows || 24;
  }
}
