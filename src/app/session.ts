import { randomUUID } from 'node:crypto';
import { Context } from '../agent/context.ts';
import { runLoop } from '../agent/loop.ts';
import { quoteUntrusted } from '../agent/untrusted.ts';
import { UsageError } from '../base/errors.ts';
import type { McpEntry } from '../config/schema.ts';
import type { FixOptions } from '../fix/options.ts';
import { specOf } from '../gate/arguments.ts';
import type { Finished } from '../gate/gate.ts';
import type { Catalog } from '../links/mcp/catalog.ts';
import type { ModelRequest } from '../models/wire.ts';
import type { Command } from '../protocol/commands.ts';
import type { Emit, ModelLabel, ResultEvent, SavedEvent } from '../protocol/events.ts';
import type { Image, ToolCall, ToolSpec } from '../protocol/messages.ts';
import type { Tool } from '../tools/tool.ts';
import { assemble, type Parts, type SessionOptions } from './assemble.ts';
import type { Attachment } from './attachments.ts';
import type { Environment } from './environment.ts';
import { shelvesOf } from './extensions/shelves.ts';
import type { UserCommand } from './extensions/user-commands.ts';
import { type Gauge, readGauge } from './gauge.ts';
import { LazyMcp } from './mcp/lazy.ts';
import { type ModelChoice, routeOf } from './model-choice.ts';
import { RememberedAnswers } from './remembered-answers.ts';
import { Review } from './review.ts';
import { Turns } from './turns.ts';

export interface Task {
  /** `/name arguments` calls up one of the user's own commands. */
  prompt: string;
  /** Text that goes with the prompt as data, such as piped input. */
  input?: string;
  images?: Image[];
  /** Files or folders that are read for the model first, through the gate. */
  files?: Attachment[];
  /** The model may only read and search. */
  readOnly?: boolean;
}

/** What the next request would hold, and how much of the model's window that is. */
export interface ContextView extends Pick<ModelRequest, 'system' | 'tools' | 'messages'> {
  model: ModelLabel;
  tokens: number;
  window: number;
}

function directCall(name: string, args: unknown): ToolCall {
  return { id: `direct_${randomUUID().slice(0, 8)}`, name, arguments: JSON.stringify(args ?? {}) };
}

const userCommands = () => import('./extensions/user-commands.ts');

/** One conversation with the agent. Clients send it commands and render its events. */
export class Session {
  readonly review: Review;
  readonly remembered: RememberedAnswers;
  readonly #parts: Parts;
  readonly #turns: Turns;
  readonly #mcp: LazyMcp;
  readonly #caller?: string;
  /** The provider that `switchModel` last named. */
  #provider?: string;

  constructor(environment: Environment, options: SessionOptions = {}) {
    this.#parts = assemble(environment, options);
    this.#turns = new Turns(this.#parts);
    this.#mcp = new LazyMcp(this.#parts);
    this.#caller = options.caller;
    this.review = new Review(this.#parts, this.#turns);
    this.remembered = new RememberedAnswers(this.#parts);
  }

  get id(): string {
    return this.#parts.conversation.id;
  }

  get busy(): boolean {
    return this.#turns.busy;
  }

  get tools(): ToolSpec[] {
    return this.#parts.gate.tools.map(specOf);
  }

  gauge(): Gauge {
    return readGauge(this.#parts, this.tools);
  }

  async mentionableFiles(): Promise<string[]> {
    return (await import('./mentions.ts')).mentionableFiles(this.#parts);
  }

  /** All that has been saved so far. */
  events(): SavedEvent[] {
    return this.#parts.conversation.events();
  }

  /** Gives the function that ends the subscription. */
  subscribe(listener: Emit): () => void {
    return this.#parts.conversation.subscribe(listener);
  }

  send(command: Command): void {
    switch (command.type) {
      case 'permission.answer':
        this.#parts.approvals.answer(command.id, command.answer);
        break;
      case 'question.answer':
        this.#parts.questions.answer(command.id, command.text);
        break;
      case 'steer':
        this.#turns.steer(command.text);
        break;
      case 'interrupt':
        void this.#turns.interrupt();
        break;
    }
  }

  /** Works on one task. Unless the conversation is busy it does not reject: a failure is a result too. */
  run({ prompt, input, images, files = [], readOnly = false }: Task): Promise<ResultEvent> {
    const { conversation, gate, models } = this.#parts;
    return this.#turns.run(prompt, `${prompt}\n${input ?? ''}`, async (signal) => {
      const words = prompt.startsWith('/') ? await (await userCommands()).expandCommand(this.#parts, prompt) : prompt;
      const text = input ? `${words}\n\n${quoteUntrusted(input)}` : words;
      // The prompt is saved also where the model cannot be reached, so that a resumed conversation has it.
      const agent = await this.#turns.agent(signal).finally(() => {
        if (images?.length && models.current?.facts.images === false) {
          throw new UsageError(
            `${models.current.label.model} takes no images. Leave them out, or choose a model that does.`,
          );
        }
        conversation.emit({ type: 'message', from: 'user', text, images });
      });
      for (const file of files) await (await import('./attachments.ts')).attach(this.#parts, file, signal);
      const tools = await this.#withMcpTools();
      gate.readOnly = readOnly;
      return runLoop(agent, { tools }, signal).finally(() => {
        gate.readOnly = false;
      });
    });
  }

  /** The commands that the user has saved as Markdown files. `run` knows them. */
  async userCommands(): Promise<UserCommand[]> {
    return shelvesOf(this.#parts, 'commands').length > 0 ? (await userCommands()).listCommands(this.#parts) : [];
  }

  /** Makes the failing tests pass and proves it, or leaves the project as it was. */
  fix(options: FixOptions = {}): Promise<ResultEvent> {
    const words = [options.description, options.test].filter(Boolean).join('\n');
    return this.#turns.run(this.#titled(`fix ${options.description ?? ''}`.trim()), words, async (signal) => {
      const { fix } = await import('../fix/fix.ts');
      return fix({ ...this.#parts, agent: await this.#turns.agent(signal), signal }, options);
    });
  }

  /** Has another agent on this machine do a task, with this conversation's model, gate and undo. */
  runGuest(name: string, task: string): Promise<ResultEvent> {
    return this.#turns.run(`${name}: ${task}`, task, async (signal) =>
      (await import('./runtimes/run.ts')).runGuest(this.#parts, name, task, signal),
    );
  }

  /** One tool call with no model, as a turn of its own. With `typed`, the user's own words for it, the model will see it and its result. */
  async callTool(name: string, args: unknown, typed?: string): Promise<{ result: ResultEvent; finished?: Finished }> {
    const { conversation, gate } = this.#parts;
    const call = directCall(name, args);
    let finished: Finished | undefined;
    const result = await this.#turns.run(
      typed ?? this.#titled(`${name} ${call.arguments}`),
      call.arguments,
      async (signal) => {
        // A caller has MCP servers of its own, and this program may be one of ours.
        finished = await gate.call(call, signal, this.#caller ? gate.tools : await this.#withMcpTools());
        const text = `The user ran ${name} ${call.arguments}:\n${quoteUntrusted(finished.output)}`;
        if (typed) conversation.emit({ type: 'message', from: 'harness', text });
        signal.throwIfAborted();
        return { outcome: 'done', reason: `The call was ${finished.status === 'refused' ? 'refused' : 'made'}.` };
      },
    );
    return { result, finished };
  }

  /** Asks the user about a client's own MCP server, before the first task. Gives the reason where it is not used. */
  offerMcpServer(name: string, entry: McpEntry): Promise<string | undefined> {
    return this.#turns.alone(async ({ signal }) =>
      (await import('./mcp/offered.ts')).enableOffered(this.#parts, name, entry, signal),
    );
  }

  /** Starts an enabled MCP server, and gives what it offers. */
  async learnMcpServer(name: string): Promise<Catalog | undefined> {
    return (await this.#mcp.open())?.learn(name);
  }

  async #withMcpTools(): Promise<Tool[]> {
    const { gate, models } = this.#parts;
    return [...gate.tools, ...((await this.#mcp.open())?.tools(models.current?.facts.window ?? 0) ?? [])];
  }

  #titled(task: string): string {
    return this.#caller ? `${this.#caller}: ${task}` : task;
  }

  /** Why commands cannot be contained here, or `undefined` where they are. It finds out by starting the sandbox. */
  async sandboxProblem(): Promise<string | undefined> {
    await this.#parts.workspace.survey();
    return this.#parts.sandbox.problem();
  }

  /** Exactly what would be sent next. With `compact`, older steps are dropped first. */
  context(compact = false): Promise<ContextView> {
    const { conversation, models } = this.#parts;
    return this.#turns.alone(async ({ signal }) => {
      const head = {
        system: (await this.#turns.agent(signal)).system,
        tools: (await this.#withMcpTools()).map(specOf),
      };
      const { label, facts } = await models.open(signal);
      const context = new Context(conversation, head);
      if (compact) context.compact(facts.window);
      return {
        ...head,
        messages: conversation.transcript.messages,
        model: label,
        tokens: context.tokens,
        window: facts.window,
      };
    });
  }

  /** Changes the model for the turns that follow. Where the new one cannot be opened, it rejects and the old stays. */
  switchModel({ provider = this.#provider, model }: ModelChoice): Promise<ModelLabel> {
    return this.#turns.alone(async ({ signal }) => {
      const { label } = await this.#parts.models.reroute(routeOf(this.#parts, { provider, model }), signal);
      this.#provider = provider;
      return label;
    });
  }

  /** Interrupts the work under way, and ends every command. */
  async close(): Promise<void> {
    const { sandbox, workspace, models, conversation, log } = this.#parts;
    await this.#turns.interrupt();
    await this.#mcp.close();
    await sandbox.end();
    for (const part of [workspace, models, conversation, log]) part.close();
  }
}
