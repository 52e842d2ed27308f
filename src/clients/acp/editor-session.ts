import type * as acp from '@agentclientprotocol/sdk';
import { standingEvents } from '../../agent/transcript.ts';
import type { SessionOptions } from '../../app/assemble.ts';
import type { Environment } from '../../app/environment.ts';
import { endingOf } from '../../app/failure.ts';
import { Session, type Task } from '../../app/session.ts';
import { Failure, UsageError } from '../../base/errors.ts';
import type { AgentEvent, Ending, PermissionRequest } from '../../protocol/events.ts';
import type { CrashGuard } from '../cli/crash-guard.ts';
import { mcpEntryOf } from './mcp-entry.ts';
import { askEditor, type Editor } from './permissions.ts';
import { taskOf } from './prompt.ts';
import { Updates } from './updates.ts';

const MODES: acp.SessionMode[] = [
  { id: 'code', name: 'Code', description: 'Change the project' },
  { id: 'plan', name: 'Plan', description: 'Only read and search' },
];

const COMMANDS: acp.AvailableCommand[] = [
  {
    name: 'fix',
    description: 'Make the failing tests pass, and prove it',
    input: { hint: 'a bug that no test shows' },
  },
  { name: 'undo', description: 'Revert the last turn' },
  { name: 'redo', description: 'Bring back what undo reverted' },
];

/** One conversation, as an editor sees it. */
export class EditorSession {
  readonly #editor: Editor;
  readonly #session: Session;
  readonly #root: string;
  readonly #updates: Updates;
  /** The editor's MCP servers that the user has yet to be asked about. */
  readonly #servers: acp.McpServer[];
  readonly #asking = new Map<string, AbortController>();
  #sent: Promise<unknown> = Promise.resolve();
  #mode = 'code';

  constructor(
    editor: Editor,
    environment: Environment,
    options: SessionOptions,
    servers: readonly acp.McpServer[],
    guard: CrashGuard,
  ) {
    this.#servers = [...servers];
    this.#editor = editor;
    this.#root = environment.project.root;
    this.#session = new Session(environment, { ...options, attended: true, stderr: guard.stderr });
    guard.follow(this.#session, environment);
    this.#updates = new Updates(this.#root, (update) => this.#send(update));
    this.#session.subscribe((event) => this.#show(event));
  }

  get id(): string {
    return this.#session.id;
  }

  get modes(): acp.SessionModeState {
    return { currentModeId: this.#mode, availableModes: MODES };
  }

  setMode(mode: string): void {
    if (!MODES.some(({ id }) => id === mode)) throw new UsageError('The modes are code and plan.');
    this.#mode = mode;
  }

  async greet(): Promise<void> {
    // Whatever keeps the project from being read shows at the first prompt.
    const saved = await this.#session.userCommands().catch(() => []);
    const own = saved
      .filter(({ name }) => !COMMANDS.some((command) => command.name === name))
      .map(({ name, description, hint }) => ({ name, description, input: { hint } }));
    this.#send({ sessionUpdate: 'available_commands_update', availableCommands: [...COMMANDS, ...own] });
  }

  async replay(): Promise<void> {
    const updates = new Updates(this.#root, (update) => this.#send(update));
    for (const event of standingEvents(this.#session.events())) updates.replay(event);
    await this.#sent;
  }

  async prompt(blocks: readonly acp.ContentBlock[], signal: AbortSignal): Promise<acp.PromptResponse> {
    if (this.#session.busy) throw new UsageError('This conversation is busy. Wait for its result, or cancel it.');
    signal.addEventListener('abort', this.cancel);
    const result = await this.#work(taskOf(blocks)).finally(() => signal.removeEventListener('abort', this.cancel));
    await this.#sent;
    if (result?.outcome === 'error') throw new Failure(result.reason);
    if (result?.outcome === 'interrupted') return { stopReason: 'cancelled' };
    return { stopReason: result?.outcome === 'limit' ? 'max_turn_requests' : 'end_turn' };
  }

  readonly cancel = (): void => this.#session.send({ type: 'interrupt' });

  close(): Promise<void> {
    return this.#session.close();
  }

  async #work(task: Task): Promise<Ending | undefined> {
    const readOnly = this.#mode === 'plan';
    const [, command, words] = /^\/(fix|undo|redo)(?:\s+([\s\S]*))?$/.exec(task.prompt) ?? [];
    if (command === undefined)
      return this.#offerServers().then(() => this.#session.run({ ...task, readOnly }), endingOf);
    if (readOnly) throw new UsageError(`/${command} changes files. Leave Plan mode first.`);
    if (command === 'fix') return this.#session.fix({ description: words });
    if (words) throw new UsageError(`/${command} takes no arguments here.`);
    const { review } = this.#session;
    if (!(await (command === 'undo' ? review.undo() : review.redo()))) this.#updates.note(`Nothing to ${command}.`);
    return undefined;
  }

  async #offerServers(): Promise<void> {
    for (const server of [...this.#servers]) {
      const problem = await this.#session.offerMcpServer(server.name, mcpEntryOf(server));
      if (problem) this.#updates.note(`The editor's MCP server ${server.name} is not used: ${problem}.`);
      this.#servers.shift();
    }
  }

  #show(event: AgentEvent): void {
    this.#updates.show(event);
    if (event.type === 'permission.requested') void this.#ask(event);
    if (event.type === 'permission.answered') this.#asking.get(event.id)?.abort();
  }

  async #ask(request: PermissionRequest): Promise<void> {
    const asking = new AbortController();
    this.#asking.set(request.id, asking);
    const question = { request, sessionId: this.id, toolCall: this.#updates.asked(request), signal: asking.signal };
    await this.#sent;
    const answer = await askEditor(this.#editor, question, (text) => this.#updates.note(text));
    this.#asking.delete(request.id);
    this.#updates.answered(request, answer.allow);
    this.#session.send({ type: 'permission.answer', id: request.id, answer });
  }

  #send(update: acp.SessionUpdate): void {
    // The connection writes in order. Where it has closed, the conversation is being closed too.
    this.#sent = this.#editor.client.notify('session/update', { sessionId: this.id, update }).catch(() => {});
  }
}
