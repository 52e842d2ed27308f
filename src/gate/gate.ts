import { codeOf, isDiskFull, messageOf, Refusal } from '../base/errors.ts';
import { toRaw } from '../base/raw-path.ts';
import type { Config } from '../config/schema.ts';
import type { Level } from '../protocol/effects.ts';
import type { Emit, SavedEvent } from '../protocol/events.ts';
import type { ToolCall } from '../protocol/messages.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Permit, Plan, Tool, ToolResult } from '../tools/tool.ts';
import type { TakenBack } from '../workspace/take-back.ts';
import type { Change } from '../workspace/undo/state.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { type Approvals, highestLevel } from './approvals.ts';
import { parseArguments } from './arguments.ts';
import type { AuditTrail } from './audit-trail.ts';
import { toolMeant } from './near-miss.ts';
import { type Need, needsOf } from './needs.ts';
import { decide } from './policy.ts';

export interface GateOptions {
  tools: readonly Tool[];
  config: Config;
  workspace: Workspace;
  sandbox: Sandbox;
  approvals: Approvals;
  trail: AuditTrail;
  redactor: Redactor;
  emit: Emit;
  sawOutsideContent(): boolean;
  /** Whether what tools return goes to a model that is not on this device. */
  modelIsOffDevice(): boolean;
  /** The most that one result may hold, which depends on the model's window. */
  outputLimit(): number;
  hooks?: Hooks;
}

/** The user's checks around a call. Neither has a say in what is allowed. */
export interface Hooks {
  /** Throws a `Refusal` to stop the call. */
  before(tool: string, args: unknown, signal: AbortSignal): Promise<void>;
  after(args: unknown, finished: Finished, signal: AbortSignal): Promise<Finished>;
}

export type Finished = Extract<SavedEvent, { type: 'tool.finished' }> & { timedOut?: boolean };

/** What is known of a call so far, for the log. */
interface Passage {
  call: ToolCall;
  offered: readonly Tool[];
  args?: unknown;
  summary: string;
  level: Level;
  approval: string;
  advice?: string;
  began?: boolean;
}

/** The one way to a tool, for every caller: validate, decide, ask, log, run, redact. */
export class Gate {
  readonly tools: readonly Tool[];
  /** While set, nothing above level 0 runs. */
  readOnly = false;
  readonly #options: GateOptions;
  readonly #untold: string[] = [];
  #committedSecrets?: string[];
  #warnedOfNoSandbox = false;

  constructor(options: GateOptions) {
    this.#options = options;
    this.tools = options.tools;
  }

  /**
   * Resolves with the redacted result, also where the call was refused. Rejects only where the work must stop.
   * `offered` lets bugbuster's own code, such as the test run of `fix`, use a tool that the model is not given.
   */
  async call(given: ToolCall, signal: AbortSignal, offered: readonly Tool[] = this.tools): Promise<Finished> {
    const { redactor, emit, hooks } = this.#options;
    const passage: Passage = { call: given, offered, summary: '', level: 0, approval: 'none' };
    const base = () => ({ type: 'tool.finished', id: given.id, name: passage.call.name }) as const;
    let finished: Finished;
    try {
      const { failed, ...result } = await this.#pass(passage, signal);
      finished = { ...base(), status: failed ? 'failed' : 'ok', ...result };
    } catch (error) {
      // A system error, such as a name that is too long, is the call's failure and not the program's.
      const system = codeOf(error)?.match(/^E[A-Z]+$/) && !signal.aborted && !isDiskFull(error);
      if (!(error instanceof Refusal) && !system) {
        if (passage.began) this.#logEnd(passage, signal.aborted ? 'interrupted' : 'failed', messageOf(error));
        throw error;
      }
      finished = { ...base(), status: system ? 'failed' : 'refused', output: messageOf(error), advice: passage.advice };
    }
    let redacted = redactor.redactAll(finished);
    try {
      if (hooks && passage.began && !signal.aborted) redacted = await hooks.after(passage.args, redacted, signal);
    } finally {
      emit(redacted);
      this.#logEnd(passage, finished.status, finished.status === 'refused' ? redacted.output : '');
    }
    return redacted;
  }

  #logEnd({ call, summary, level, approval }: Passage, result: string, why: string): void {
    const detail = `${summary}\n${this.#options.redactor.redactSlice(why, 0, 300)}`.trim();
    this.#options.trail.record({ kind: 'tool', name: call.name, detail, risk_level: level, approval, result });
  }

  async #pass(passage: Passage, signal: AbortSignal): Promise<ToolResult> {
    const { workspace, sandbox, hooks } = this.#options;
    // Rules and the log go by the name of the tool that runs.
    const { call, tool } = await toolMeant(passage.call, passage.offered, signal);
    passage.call = call;
    const args = parseArguments(tool, passage.call.arguments);
    passage.args = args;
    await workspace.survey();
    await hooks?.before(tool.name, args, signal);
    // Background jobs stand still from when a path is checked until it has been used.
    const afterPause = await sandbox.whilePaused(async () => {
      await workspace.recorder.settle();
      workspace.learnSecrets();
      const plan = await tool.plan(args);
      passage.summary = plan.summary;
      const needs = await this.#clear(passage, plan, signal);
      const run = async (): Promise<ToolResult> => this.#run(passage, plan, needs, signal);
      if (runsCommand(plan) || plan.detached) return run;
      const result = await run();
      return async () => result;
    });
    return afterPause();
  }

  /** Gives what the call was allowed, or throws. */
  async #clear(passage: Passage, plan: Plan, signal: AbortSignal): Promise<Need[]> {
    const { config, workspace, approvals, sawOutsideContent } = this.#options;
    const tool = passage.call.name;
    for (const effect of plan.effects) if (effect.kind === 'forbidden') throw new Refusal(effect.reason);
    const needs = await needsOf(tool, plan.effects, { workspace, security: config.security });
    if (runsCommand(plan)) needs.push(...this.#committedSecretsNeed());
    passage.level = highestLevel(needs);

    const { permission_mode: mode, permissions } = config.agent;
    const rule = Object.hasOwn(permissions, tool) ? permissions[tool] : undefined;
    if (this.readOnly && passage.level > 0)
      throw new Refusal('You are only planning, so you may only read and search.');
    const decision = decide(needs, {
      mode,
      rule,
      isRemembered: approvals.isRemembered,
      sawOutsideContent: sawOutsideContent(),
    });
    passage.approval = decision.verdict === 'allow' ? decision.by : 'denied';
    if (decision.verdict === 'refuse') throw new Refusal(decision.reason);
    if (decision.verdict === 'ask') {
      const answer = await approvals.ask(
        { call: passage.call.id, tool, summary: plan.summary, needs: decision.needs, preview: plan.preview?.() },
        signal,
      );
      if (!answer.allow) {
        passage.advice = answer.reason;
        throw new Refusal('The user did not allow this call. Do not try the same thing another way.');
      }
      passage.approval = 'user';
    }
    if (needs.some(({ key }) => key.startsWith('committed:'))) this.#committedSecrets = [];
    return needs;
  }

  /** Git shows a committed secret to any command, in forms that redaction may not know. This is asked once. */
  #committedSecretsNeed(): Need[] {
    if (!this.#options.modelIsOffDevice()) return [];
    this.#committedSecrets ??= this.#options.workspace.committedSecrets();
    if (this.#committedSecrets.length === 0) return [];
    const files = this.#committedSecrets.join(', ');
    const why =
      `can read secrets that are committed to git (${files}), and the model is not on this device. ` +
      'security.allow_secrets can allow them';
    return [{ level: 2, key: `committed:${files}`, why, crossesEdge: true }];
  }

  async #run(passage: Passage, plan: Plan, needs: Need[], signal: AbortSignal): Promise<ToolResult> {
    const { workspace, sandbox, trail, redactor, emit, config } = this.#options;
    const { call, summary, level, approval } = passage;
    const uncontained = needs.find(({ key }) => key === 'no-sandbox');
    const isService = plan.effects.some((effect) => effect.kind === 'command' && effect.service);
    const online =
      runsCommand(plan) &&
      ((config.security.allow_network && !isService) || config.security.sandbox === 'container' || uncontained);
    signal.throwIfAborted();
    const row = {
      kind: 'tool',
      name: call.name,
      detail: summary,
      risk_level: level,
      approval,
      result: 'started',
    } as const;
    // With no proxy in the way, nothing can say whether or where the command connected.
    trail.record({ ...row, destination: online ? 'any host (open network)' : plan.destination });
    passage.began = true;
    for (const effect of online ? plan.effects : []) {
      if (effect.kind === 'network' && !effect.installs)
        emit({ type: 'outside.content', source: effect.hosts.join(', ') || effect.program });
    }
    emit({ type: 'tool.started', id: call.id, name: call.name, summary, level });
    if (uncontained && !this.#warnedOfNoSandbox)
      emit({ type: 'notice', level: 'warning', text: `This call ${uncontained.why}` });
    this.#warnedOfNoSandbox ||= uncontained !== undefined;

    const live = redactor.stream();
    const show = (text: string): void => void (text && emit({ type: 'tool.output', id: call.id, text }));
    const permit: Permit = {
      signal,
      outputLimit: this.#options.outputLimit(),
      onOutput: (text) => show(live.push(text)),
      writable: needs.flatMap(({ writable = [] }) => writable),
      hosts: needs.flatMap(({ hosts = [] }) => hosts),
      offered: passage.offered,
    };
    const run = (): Promise<ToolResult> | ToolResult => plan.run(permit);
    const written = plan.effects.flatMap((effect) => (effect.kind === 'write' ? [toRaw(effect.path)] : []));
    let tracked: [ToolResult, Change[]];
    if (runsCommand(plan)) {
      await workspace.baseline();
      tracked = await workspace.recorder.trackCommand(permit.writable.map(toRaw), run, (work) =>
        sandbox.whilePaused(work),
      );
      workspace.learnSecrets();
    } else if (written.length > 0) tracked = await workspace.recorder.trackWrite(written, run);
    else tracked = [await run(), []];
    show(live.end());

    const [result, changes] = tracked;
    const notes = this.#untold.splice(0);
    const remark = await plan.followUp?.(permit);
    if (remark) notes.push(remark);
    const changed = changes.length > 0 ? { changed: workspace.changedFiles(changes) } : {};
    return { ...result, ...changed, output: [result.output, ...notes].join('\n') };
  }

  /** Logs that a command's change was reverted, and tells the user. The model is told with its next result. */
  reportTakenBack({ paths, savedIn }: TakenBack): void {
    const { workspace, trail, emit } = this.#options;
    const names = paths.slice(0, 20).map(workspace.display).join(', ');
    trail.record({
      kind: 'permission',
      name: 'command',
      detail: names,
      risk_level: 2,
      approval: 'none',
      result: 'taken back',
    });
    const text = `Taken back: ${names}. Such files are later acted on outside the sandbox, so changing one needs approval`;
    emit({ type: 'notice', level: 'warning', text: `${text}. What they held is in ${savedIn}` });
    this.#untold.push(`[${text}; the write tool asks for it.]`);
  }
}

function runsCommand({ effects }: Plan): boolean {
  return effects.some(({ kind }) => kind === 'command');
}
