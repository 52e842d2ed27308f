import { Readable, Writable } from 'node:stream';
import {
  client,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type StopReason,
  type ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { Failure, Refusal } from '../../base/errors.ts';
import type { Service } from '../../protocol/service.ts';

/** What an agent may ask of its client. A `Refusal` is passed on to the agent. */
export interface AcpHost {
  allows(call: ToolCallUpdate): Promise<boolean>;
  read(path: string): Promise<string>;
  write(path: string, content: string): Promise<void>;
  onText(text: string): void;
  /** By the agent's own account, whether or not it asked first. */
  onCallEnded(call: ToolCallUpdate): void;
}

const REFUSED = -32_003;
const REMEMBERED_CALLS = 64;

/** An update holds only the fields that have changed, and some agents send an empty one for "unchanged". */
function merged(earlier: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate {
  const isGiven = (value: unknown): boolean => Boolean(value) && Object.keys(Object(value)).length > 0;
  const given = Object.entries(update).filter(([, value]) => isGiven(value));
  return { ...update, ...earlier, ...Object.fromEntries(given) };
}

function passOn(error: unknown): never {
  throw error instanceof Refusal ? new RequestError(REFUSED, error.message) : error;
}

/** Gives an agent one task over ACP, and serves its requests until it has finished. */
export function promptAgent(
  { stdin, stdout }: Pick<Service, 'stdin' | 'stdout'>,
  { cwd, task }: { cwd: string; task: string },
  host: AcpHost,
): Promise<StopReason> {
  const stream = ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>);
  let latest: ToolCallUpdate[] = [];
  const known = (call: ToolCallUpdate): ToolCallUpdate =>
    merged(
      latest.findLast(({ toolCallId }) => toolCallId === call.toolCallId),
      call,
    );
  return client({ name: 'bugbuster' })
    .onRequest('session/request_permission', async ({ params: { toolCall, options } }) => {
      // Never "always": the agent would stop asking, and the gate would stop seeing.
      const kind = (await host.allows(known(toolCall))) ? 'allow_once' : 'reject_once';
      const optionId = options.find((option) => option.kind === kind)?.optionId;
      return { outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
    })
    .onRequest('fs/read_text_file', async ({ params: { path, line, limit } }) => {
      const lines = (await host.read(path).catch(passOn)).split(/(?<=\n)/);
      const first = Math.max(0, (line ?? 1) - 1);
      return { content: lines.slice(first, first + (limit ?? lines.length)).join('') };
    })
    .onRequest('fs/write_text_file', async ({ params: { path, content } }) => {
      await host.write(path, content).catch(passOn);
      return {};
    })
    .onNotification('session/update', ({ params: { update } }) => {
      if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
        const call = known(update);
        latest = [...latest.filter(({ toolCallId }) => toolCallId !== call.toolCallId), call].slice(-REMEMBERED_CALLS);
        if (update.status === 'completed' || update.status === 'failed') host.onCallEnded(call);
      }
      if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
        host.onText(update.content.text);
    })
    .connectWith(stream, async (agent) => {
      const { protocolVersion } = await agent.request('initialize', {
        protocolVersion: PROTOCOL_VERSION,
        clientCapabilities: { fs: { readTextFile: true, writeTextFile: true } },
      });
      if (protocolVersion !== PROTOCOL_VERSION)
        throw new Failure(`It speaks ACP ${protocolVersion}, and bugbuster speaks ${PROTOCOL_VERSION}.`);
      const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });
      return (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: task }] })).stopReason;
    });
}
