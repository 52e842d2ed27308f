import { isAbsolute } from 'node:path';
import * as acp from '@agentclientprotocol/sdk';
import { version } from '../../../package.json';
import { listConversations } from '../../app/conversations.ts';
import { loadEnvironment, type Options } from '../../app/environment.ts';
import { endingOf } from '../../app/failure.ts';
import { UsageError } from '../../base/errors.ts';
import type { CrashGuard } from '../cli/crash-guard.ts';
import { EditorSession } from './editor-session.ts';
import type { Editor } from './permissions.ts';

const INTERNAL_ERROR = -32603;
const INVALID_PARAMS = -32602;

const CAPABILITIES: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, close: {} },
};

/** Editors show an error's message, so that is where the words for the user go. */
function explained<Context, Response>(handle: (context: Context) => Promise<Response> | Response) {
  return async (context: Context): Promise<Response> => {
    try {
      return await handle(context);
    } catch (error) {
      if (error instanceof acp.RequestError) throw error;
      throw new acp.RequestError(error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR, endingOf(error).reason);
    }
  };
}

/** The Agent Client Protocol. It never uses the editor's file system or terminal, which would go round the gate. */
export async function serveEditor(
  stream: acp.Stream,
  flags: Options,
  guard: CrashGuard,
  signal: AbortSignal,
): Promise<void> {
  const sessions = new Map<string, EditorSession>();
  let capabilities: acp.ClientCapabilities = {};

  const optionsAt = (cwd: string): Options => {
    if (!isAbsolute(cwd)) throw new UsageError(`The folder must be an absolute path, not ${cwd}.`);
    return { ...flags, dir: cwd };
  };
  const find = ({ sessionId }: { sessionId: string }): EditorSession => {
    const session = sessions.get(sessionId);
    if (!session) throw acp.RequestError.sessionNotFound(sessionId);
    return session;
  };
  const open = (client: Editor['client'], request: acp.NewSessionRequest, resume?: string): EditorSession => {
    const environment = loadEnvironment(optionsAt(request.cwd));
    const session = new EditorSession(
      { client, capabilities },
      environment,
      { model: flags.model, resume },
      request.mcpServers,
      guard,
    );
    sessions.set(session.id, session);
    // An editor drops the updates of a session that it has not yet been told of.
    setImmediate(() => void session.greet());
    return session;
  };

  const connection = acp
    .agent({ name: 'bugbuster' })
    .onRequest('initialize', ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      const agentInfo = { name: 'bugbuster', version };
      return { protocolVersion: acp.PROTOCOL_VERSION, agentCapabilities: CAPABILITIES, agentInfo, authMethods: [] };
    })
    .onRequest(
      'session/new',
      explained(({ params, client }) => {
        const { id, modes } = open(client, params);
        return { sessionId: id, modes };
      }),
    )
    .onRequest(
      'session/load',
      explained(async ({ params, client }) => {
        const session = sessions.get(params.sessionId) ?? open(client, params, params.sessionId);
        await session.replay();
        return { modes: session.modes };
      }),
    )
    .onRequest(
      'session/list',
      explained(({ params }) => {
        const cwd = params.cwd ?? process.cwd();
        const saved = listConversations(optionsAt(cwd));
        return { sessions: saved.map(({ id, title, updated }) => ({ sessionId: id, cwd, title, updatedAt: updated })) };
      }),
    )
    .onRequest(
      'session/prompt',
      explained(({ params, signal }) => find(params).prompt(params.prompt, signal)),
    )
    .onRequest(
      'session/set_mode',
      explained(({ params }) => find(params).setMode(params.modeId)),
    )
    .onRequest(
      'session/close',
      explained(async ({ params }) => {
        const session = find(params);
        sessions.delete(params.sessionId);
        await session.close();
      }),
    )
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(stream);

  signal.addEventListener('abort', () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.values()].map((session) => session.close()));
}
