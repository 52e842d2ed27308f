import { recentPrompts } from '../../app/conversations.ts';
import { monotonicMs } from '../../base/clock.ts';
import { attempt, UsageError } from '../../base/errors.ts';
import { nearestName } from '../../base/nearest-name.ts';
import type { Chat } from './chat.ts';
import type { SlashCommand } from './commands/command.ts';
import { promptRows } from './event-rows.ts';
import { clip, MARGIN, oneLine } from './layout.ts';
import type { ViewHost } from './view.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPIN_MS = 100;
const MAX_WAITING_ROWS = 3;
const MAX_INPUT = 1024 * 1024;
/** The user asked for the command, and Esc stops it. */
const OWN_COMMAND_SECONDS = 3600;

interface Job {
  text: string;
  /** Whether it calls the model, which can then be steered. */
  talks: boolean;
  run(): Promise<unknown> | unknown;
}

/** Takes what the user types: a prompt, steering, a slash command or a `!command`. Each waits for the one before. */
export class Dispatcher implements ViewHost {
  /** Resolves when the user leaves. */
  readonly left: Promise<void>;
  readonly #chat: Chat;
  readonly #commands: readonly SlashCommand[];
  readonly #steers: boolean;
  readonly #waiting: Job[] = [];
  #current?: Job;
  #inputEnded = false;
  #leave = (): void => {};
  #spin?: NodeJS.Timeout;

  /** Without `steers`, as for piped lines, every prompt is a turn of its own. */
  constructor(chat: Chat, commands: readonly SlashCommand[], steers: boolean) {
    this.#chat = chat;
    this.#commands = commands;
    this.#steers = steers;
    this.left = new Promise((resolve) => {
      this.#leave = resolve;
    });
  }

  submit(text: string, typed: string): void {
    const chat = this.#chat;
    if (text.length > MAX_INPUT) {
      chat.transcript.note('That is over 1 MB, and was not sent. Save it in the project, and name the file.', 'error');
      return;
    }
    const [, name, argument = ''] = /^\/([\w:-]+)(?:\s+(.*))?$/s.exec(text) ?? [];
    const command = this.#commands.find((known) => known.name === name);
    // Pasted lines are a prompt, whatever they start with.
    const isCommand = name !== undefined && typed.startsWith('/') && (!text.includes('\n') || command?.argument);
    if (isCommand && command?.atOnce && this.#steers) this.#run(this.#commandJob(text, name, argument));
    else if (isCommand) this.#enqueue(this.#commandJob(text, name, argument));
    else if (/^!\s*\S/.test(text) && typed.startsWith('!')) this.#enqueue(this.#shellJob(text));
    else if (this.#steers && chat.turnSince !== undefined && (this.#current?.talks ?? true)) chat.steer(text);
    else this.#enqueue({ text, talks: true, run: () => chat.prompt(text, typed) });
    chat.view.refresh();
  }

  interrupt(): boolean {
    const { session, view } = this.#chat;
    for (const { text } of this.#waiting.splice(0)) view.offerDraft(text);
    session.send({ type: 'interrupt' });
    return session.busy;
  }

  exit(): void {
    this.#waiting.length = 0;
    this.#leave();
  }

  endOfInput(): void {
    this.#inputEnded = true;
    this.#next();
  }

  toggleReasoning(): void {
    this.#chat.transcript.toggleReasoning();
  }

  liveRows(): string[] {
    const { transcript, view, unsent, turnSince, session } = this.#chat;
    const { paint, marks } = view.theme;
    const waiting = [...unsent, ...this.#waiting.map(({ text }) => text)]
      .slice(-MAX_WAITING_ROWS)
      .map((text) => paint('dim', clip(`${MARGIN}${marks.user}${oneLine(text)}`, view.width - 1)));
    if (!session.busy) return waiting;
    clearTimeout(this.#spin);
    this.#spin = setTimeout(() => view.refresh(), SPIN_MS);
    const now = monotonicMs();
    const spinner = paint('accent', SPINNER.charAt(Math.floor(now / SPIN_MS) % SPINNER.length));
    const activity = turnSince === undefined ? 'Working' : transcript.activity.slice(0, view.width / 2);
    const hint = `${Math.floor((now - (turnSince ?? now)) / 1000)} s · Esc interrupts`;
    return [...transcript.liveRows(), '', `${spinner} ${activity} ${paint('dim', hint)}`, ...waiting];
  }

  statusRow(): string {
    const { status, view, planning } = this.#chat;
    return status.row(view, planning ? 'planning' : undefined);
  }

  history(): string[] {
    return attempt(() => recentPrompts(this.#chat.flags)) ?? [];
  }

  commands(): readonly SlashCommand[] {
    return this.#commands;
  }

  files(): Promise<string[]> {
    return this.#chat.session.mentionableFiles();
  }

  #commandJob(text: string, name: string, argument: string): Job {
    const chat = this.#chat;
    const command = this.#commands.find((known) => known.name === name);
    const run = (): Promise<void> | void => {
      if (!command?.talks) chat.transcript.print(promptRows(chat.view, chat.environment.redactor.redact(text)));
      if (!command) {
        const nearest = nearestName(
          name,
          this.#commands.map((known) => known.name),
        );
        throw new UsageError(
          `There is no command /${name}. ${nearest ? `Did you mean /${nearest}?` : '/help lists them.'}`,
        );
      }
      if (argument && !command.argument) throw new UsageError(`/${name} takes nothing after it.`);
      return command.run(chat, argument, this.#commands);
    };
    return { text, talks: command?.talks ?? false, run };
  }

  #shellJob(text: string): Job {
    const args = { command: text.slice(1).trim(), timeout: OWN_COMMAND_SECONDS };
    return { text, talks: false, run: () => this.#chat.session.callTool('bash', args, text) };
  }

  #enqueue(job: Job): void {
    this.#waiting.push(job);
    this.#next();
  }

  #next(): void {
    if (this.#current || this.#chat.leaving) return;
    const job = this.#waiting.shift();
    if (!job && this.#inputEnded) this.#leave();
    else if (!job) this.#chat.view.ready();
    if (!job) return;
    this.#current = job;
    void this.#run(job).then(() => {
      this.#current = undefined;
      this.#next();
    });
  }

  async #run(job: Job): Promise<void> {
    const chat = this.#chat;
    try {
      await job.run();
    } catch (error) {
      chat.fail(error);
    }
    if (chat.leaving) this.exit();
    chat.view.refresh();
  }
}
