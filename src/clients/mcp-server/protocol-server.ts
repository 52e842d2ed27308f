import { INVALID_PARAMS, ProtocolError, Server, type ServerContext } from '@modelcontextprotocol/server';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/server/validators/cf-worker';
import { version } from '../../../package.json';
import type { Answer, PermissionRequest } from '../../protocol/events.ts';
import { inert } from '../cli/terminal-text.ts';
import type { Desk } from './desk.ts';

/** Every other caller waits meanwhile. */
const ANSWER_MS = 600_000;

/** The protocol's side of one caller. With `elicit`, a caller that can ask its user is given questions to ask. */
export function protocolServer(desk: Desk, elicit: boolean): Server {
  const server = new Server(
    { name: 'bugbuster', version },
    { capabilities: { tools: {} }, jsonSchemaValidator: new CfWorkerJsonSchemaValidator() },
  );
  server.setRequestHandler('tools/list', () => ({ tools: desk.tools }));
  server.setRequestHandler('tools/call', ({ params }, { mcpReq: request }) => {
    if (!desk.tools.some(({ name }) => name === params.name))
      throw new ProtocolError(
        INVALID_PARAMS,
        `There is no such tool. Use one of: ${desk.tools.map(({ name }) => name).join(', ')}.`,
      );
    // From the 2026 protocol on, a server cannot ask in the middle of a call. Such a request has an envelope.
    const canAsk = elicit && !request.envelope && server.getClientCapabilities()?.elicitation?.form !== undefined;
    const progressToken = request._meta?.progressToken;
    let progress = 0;
    return desk.call(params.name, params.arguments, {
      signal: request.signal,
      ask: canAsk ? (question) => askUser(request, question) : undefined,
      onProgress(message) {
        if (progressToken === undefined) return;
        const news = { progressToken, progress: ++progress, message };
        request.notify({ method: 'notifications/progress', params: news }).catch(() => {});
      },
    });
  });
  return server;
}

/** A yes is for this call only, so that no caller can leave a standing one behind. */
async function askUser(
  request: ServerContext['mcpReq'],
  { tool, summary, level, reasons, preview, confirmation }: PermissionRequest,
): Promise<Answer> {
  const lines = [
    `bugbuster asks for approval (level ${level}): ${tool} ${summary}`,
    ...reasons.map((why) => `This call ${why}.`),
    preview,
  ];
  // A form with nothing to fill in is one that some clients accept by themselves.
  const allow = confirmation
    ? ({ type: 'string', title: `To allow it, type: ${confirmation}` } as const)
    : ({ type: 'boolean', title: 'Allow it, this once' } as const);
  const { action, content } = await request.elicitInput(
    {
      mode: 'form',
      message: inert(lines.filter(Boolean).join('\n')),
      requestedSchema: { type: 'object', properties: { allow }, required: ['allow'] },
    },
    { signal: request.signal, timeout: ANSWER_MS, relatedRequestId: request.id },
  );
  return action === 'accept' && content?.allow
    ? { allow: true, scope: 'once', typed: String(content.allow) }
    : { allow: false };
}
