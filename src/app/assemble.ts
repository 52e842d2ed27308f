import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputLimit } from '../agent/context.ts';
import { Conversation } from '../agent/conversation.ts';
import { ConversationStore } from '../agent/conversation-store.ts';
import { AuditLog } from '../audit/audit-log.ts';
import { attempt, UsageError } from '../base/errors.ts';
import { Approvals } from '../gate/approvals.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import { Gate } from '../gate/gate.ts';
import { ModelGate } from '../gate/model-gate.ts';
import { Questions } from '../gate/questions.ts';
import { proxyFor } from '../models/http.ts';
import type { NetworkOptions } from '../sandbox/network/filter.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { actionTool } from '../tools/action.ts';
import { askUserTool } from '../tools/ask-user.ts';
import type { CommandContext } from '../tools/command.ts';
import type { Tool } from '../tools/tool.ts';
import { assertWorkable } from '../workspace/project.ts';
import { Workspace } from '../workspace/workspace.ts';
import { recordCrash } from './crashes.ts';
import type { Environment } from './environment.ts';
import { type Extensions, extensionsFor } from './extensions/index.ts';
import { languageHelp } from './language-servers.ts';
import { routeOf, routeOrFailure } from './model-choice.ts';
import { hookScripts, namedCommands } from './named-commands.ts';
import { nodeTools } from './nodes/node-tools.ts';
import { ownProgramIn } from './own-program.ts';
import { toolsFor } from './toolset.ts';
import { servesWebApp } from './web-ports.ts';

export interface SessionOptions {
  /** `--model` */
  model?: string;
  /** The conversation to resume, or `true` for this project's latest. */
  resume?: string | true;
  /** Whether a client will answer `permission.requested`. Without one, work that needs approval ends as `blocked`. */
  attended?: boolean | (() => boolean);
  /** Without a model, only the work that needs one fails. */
  modelOptional?: boolean;
  /** Another agent makes the calls, under this name in the log. Nothing says where it runs, so it counts as off this device. */
  caller?: string;
  /** Whether a client will answer `question.asked` too. The model is then offered `ask_user`. */
  interactive?: boolean;
  /** Of bugbuster's own tools, the only ones to offer. */
  onlyTools?: readonly string[];
  /** What the process has lately written to standard error, for a crash report. */
  stderr?(): string;
  /** Tools of the program that embeds bugbuster. `parts` may be called once one of them is. */
  moreTools?(parts: () => Parts): Tool[];
}

/** The parts of one conversation. */
export interface Parts extends Environment {
  conversation: Conversation;
  workspace: Workspace;
  sandbox: Sandbox;
  commands: CommandContext;
  log: AuditLog;
  trail: AuditTrail;
  approvals: Approvals;
  questions: Questions;
  gate: Gate;
  models: ModelGate;
  /** Writes a crash report for a fault in bugbuster itself, and gives its path. */
  reportFault(error: unknown): string | undefined;
  extensions: Extensions;
}

/** The one place where the parts are put together. */
export function assemble(environment: Environment, options: SessionOptions): Parts {
  const { project, home, config, env, redactor } = environment;
  const { root } = project;
  assertWorkable(project, home, env);
  const route = (options.modelOptional ? routeOrFailure : routeOf)(environment, options);
  const named = namedCommands(config, project, env);
  const defining = config.security.profile === 'strict' ? (named?.definedIn ?? []) : [];
  const workspace: Workspace = new Workspace({
    ...environment,
    guarded: (writable) => [...defining, ...hookScripts(config, root), ...ownProgramIn(writable)],
    isBusy: () => sandbox.hasBackgroundJobs(),
    enforced: () => sandbox.confinement,
    onTakenBack: (taken) => gate.reportTakenBack(taken),
  });
  const log = new AuditLog(home);

  const store = new ConversationStore(home, root);
  const [stored] =
    options.resume === true ? store.list() : [options.resume ? store.find(options.resume) : store.create()];
  if (!stored)
    throw new UsageError(`There is no conversation to continue in ${root}. Leave out --continue to start one.`);
  const conversation = new Conversation(stored, root, redactor);
  const { emit, id: session } = conversation;
  const trail = new AuditTrail(log, redactor, root, session);

  const network: NetworkOptions = {
    allowedHosts: config.security.allowed_hosts,
    log: (connection) => trail.recordConnection(connection),
    onOutsideContent: (source) => emit({ type: 'outside.content', source }),
    upstreamFor: proxyFor,
    servesWebApp: (port) => servesWebApp(home, port),
  };
  const sandbox = new Sandbox({
    root,
    home,
    env,
    scratch: join(home, 'scratch', session),
    passEnv: config.security.pass_env,
    shareNetwork: config.security.allow_network,
    container: config.security.sandbox === 'container',
    network,
    confine: (approved) => workspace.survey().then(() => workspace.confinement(approved)),
    logService: (spec) => trail.recordService(spec, config.security.sandbox === 'container'),
  });
  const commands: CommandContext = { sandbox, redactor, cwd: project.cwd, env, security: config.security };
  const reportFault = (error: unknown): string | undefined =>
    recordCrash(environment, { cause: 'exception', error, session, stderr: options.stderr?.() });
  const onDeadEngine = (error: Error, path: string): void =>
    void recordCrash(environment, {
      cause: 'engine',
      error,
      session,
      stderr: attempt(() => readFileSync(path, 'utf8')),
    });
  const models = new ModelGate({ route, settings: config.agent, trail, redactor, emit, onDeadEngine });
  const { attended = false } = options;
  const isAttended = typeof attended === 'function' ? attended : () => attended;
  const approvals = new Approvals({ home, root, session, trail, emit, isAttended });
  const questions = new Questions(emit);
  const languages = languageHelp({ ...environment, workspace, sandbox, conversation });
  const tools = toolsFor(config, workspace.access, commands, conversation, named?.byName, languages);
  tools.push(...nodeTools(environment, emit));
  if (config.tools.actions && isAttended()) {
    const context = { ...environment, trail, approvals, emit };
    tools.push(
      actionTool(async (...args) => (await import('./proposed-action.ts')).runProposedAction(context, ...args)),
    );
  }
  const extensions = extensionsFor(environment, network, () => parts);
  tools.push(...extensions.tools, ...(options.moreTools?.(() => parts) ?? []));
  if (options.interactive) tools.push(askUserTool(questions.ask));
  const gate = new Gate({
    hooks: extensions.hooks,
    tools: tools.filter(({ name }) => options.onlyTools?.includes(name) ?? true),
    config,
    workspace,
    sandbox,
    approvals,
    trail,
    redactor,
    emit,
    sawOutsideContent: () => conversation.transcript.sawOutsideContent,
    modelIsOffDevice: () => options.caller !== undefined || (models.current?.label.location ?? 'device') !== 'device',
    outputLimit: () => outputLimit(models.current?.facts.window, conversation.transcript.stepSize),
  });
  const own = { conversation, workspace, sandbox, commands, log, trail, approvals, questions, gate, models };
  const parts: Parts = { ...environment, ...own, extensions, reportFault };
  return parts;
}
