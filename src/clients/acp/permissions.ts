import type * as acp from '@agentclientprotocol/sdk';
import type { Answer, PermissionRequest, Scope } from '../../protocol/events.ts';
import { inert } from '../cli/terminal-text.ts';

interface Question {
  request: PermissionRequest;
  sessionId: string;
  toolCall: acp.ToolCallUpdate;
  signal: AbortSignal;
}

export interface Editor {
  client: acp.AgentContext;
  capabilities: acp.ClientCapabilities;
}

const YES: Record<Scope, Omit<acp.PermissionOption, 'optionId'>> = {
  once: { name: 'Allow once', kind: 'allow_once' },
  conversation: { name: 'Allow for this conversation', kind: 'allow_always' },
  project: { name: 'Allow for this project', kind: 'allow_always' },
};
const NO_TYPING =
  'This cannot be undone, so it needs typed words, which this editor cannot ask for. It can be done in a terminal, with bugbuster.';

/** Anything but a yes that was offered is a no: also an error, or a connection that ends. */
export async function askEditor(editor: Editor, question: Question, tell: (text: string) => void): Promise<Answer> {
  const { confirmation } = question.request;
  if (confirmation !== undefined && !editor.capabilities.elicitation?.form) {
    tell(`Refused. ${NO_TYPING}`);
    return { allow: false, reason: NO_TYPING };
  }
  const asked = confirmation === undefined ? choose(editor, question) : askToType(editor, question);
  return asked.catch(() => ({ allow: false }));
}

async function choose({ client }: Editor, { request, sessionId, toolCall, signal }: Question): Promise<Answer> {
  const options: acp.PermissionOption[] = [
    ...request.scopes.map((scope) => ({ optionId: scope, ...YES[scope] })),
    { optionId: 'no', name: 'Refuse', kind: 'reject_once' },
  ];
  const { outcome } = await client.request(
    'session/request_permission',
    { sessionId, toolCall, options },
    { cancellationSignal: signal },
  );
  const scope = request.scopes.find((offered) => outcome.outcome === 'selected' && outcome.optionId === offered);
  return scope ? { allow: true, scope } : { allow: false };
}

/** The gate compares the words. */
async function askToType({ client }: Editor, { request, sessionId, toolCall, signal }: Question): Promise<Answer> {
  const form: acp.CreateElicitationRequest = {
    mode: 'form',
    sessionId,
    toolCallId: toolCall.toolCallId,
    message: inert(`The ${request.tool} call above is at level 3, and cannot be undone.`),
    requestedSchema: {
      type: 'object',
      properties: { typed: { type: 'string', title: `To allow it, type: ${request.confirmation}` } },
      required: ['typed'],
    },
  };
  const response = await client.request('elicitation/create', form, { cancellationSignal: signal });
  const typed = response.action === 'accept' && (response as acp.ElicitationAcceptAction).content?.typed;
  return typeof typed === 'string' ? { allow: true, scope: 'once', typed } : { allow: false };
}
