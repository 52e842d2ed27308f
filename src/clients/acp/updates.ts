import { join } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import { parsePatch } from 'diff';
import { attempt } from '../../base/errors.ts';
import type { AgentEvent, PermissionRequest, ResultEvent, SavedEvent } from '../../protocol/events.ts';
import { fenced } from '../../protocol/markdown-export.ts';
import { inert } from '../cli/terminal-text.ts';
import { NoImages } from './no-images.ts';

const KINDS = new Map<string, acp.ToolKind>([
  ['read', 'read'],
  ['skill', 'read'],
  ['write', 'edit'],
  ['edit', 'edit'],
  ['search', 'search'],
  ['bash', 'execute'],
  ['run_command', 'execute'],
  ['hook', 'execute'],
  ['web_fetch', 'fetch'],
  ['web_search', 'fetch'],
  ['delegate', 'think'],
]);
const MAX_TITLE = 120;
const MAX_LIVE = 4000;
const MAX_LOCATIONS = 50;

const textBlock = (text: string): acp.ContentBlock => ({ type: 'text', text });
/** Editors read all text as Markdown, so what a file or a command said goes in a code block. */
const quoted = (text: string): acp.ToolCallContent => ({ type: 'content', content: textBlock(fenced(inert(text))) });

const newFilters = () => ({
  agent_message_chunk: new NoImages(),
  agent_thought_chunk: new NoImages({ keepsCode: false }),
});

/** Turns a conversation's events into an editor's updates. */
export class Updates {
  readonly #root: string;
  readonly #send: (update: acp.SessionUpdate) => void;
  /** The calls that the editor knows of and that have not ended, with the end of their output so far. */
  readonly #open = new Map<string, string>();
  #filters = newFilters();
  #speaking = false;
  #model = '';

  constructor(root: string, send: (update: acp.SessionUpdate) => void) {
    this.#root = root;
    this.#send = send;
  }

  /** A paragraph of bugbuster's own. */
  note(text: string): void {
    this.#endReply();
    this.#say('agent_message_chunk', inert(text));
    this.#endReply();
  }

  replay(event: SavedEvent): void {
    if (event.type === 'message' && event.from === 'user')
      this.#send({ sessionUpdate: 'user_message_chunk', content: textBlock(new NoImages().push(event.text)) });
    if (event.type === 'model.replied') this.#say('agent_message_chunk', event.text);
    this.show(event);
  }

  /** The call that a request is about, with all that the user needs to decide. */
  asked({ call, id, tool, summary, level, reasons, preview }: PermissionRequest): acp.ToolCallUpdate {
    const why = `${summary}\n\nLevel ${level}. This call ${reasons.join('; and ')}.`;
    return this.#announce(call ?? id, tool, summary, {
      status: 'pending',
      content: [quoted(why), ...this.#diffs(preview)],
    });
  }

  /** A request that is about no call has no result that would end it. */
  answered({ call, id }: PermissionRequest, allowed: boolean): void {
    if (call === undefined && this.#open.delete(id))
      this.#send({ sessionUpdate: 'tool_call_update', toolCallId: id, status: allowed ? 'completed' : 'failed' });
  }

  show(event: AgentEvent): void {
    switch (event.type) {
      case 'turn.started':
        this.#filters = newFilters();
        break;
      case 'model.started': {
        const label = `*${event.provider}: ${event.model} (${event.location})*`;
        if (label !== this.#model) this.note(label);
        this.#model = label;
        break;
      }
      case 'model.waiting':
        this.#say('agent_thought_chunk', `${event.reason} (${event.seconds} s)\n\n`);
        break;
      case 'model.withdrawn':
        this.note('*The reply above broke off, and is withdrawn.*');
        break;
      case 'text.delta':
        this.#say('agent_message_chunk', event.text);
        break;
      case 'reasoning.delta':
        this.#say('agent_thought_chunk', event.text);
        break;
      case 'model.replied':
        this.#endReply();
        break;
      case 'tool.started':
        this.#announce(event.id, event.name, event.summary, { status: 'in_progress' });
        break;
      case 'tool.output': {
        const tail = `${this.#open.get(event.id) ?? ''}${event.text}`.slice(-MAX_LIVE);
        this.#open.set(event.id, tail);
        this.#send({ sessionUpdate: 'tool_call_update', toolCallId: event.id, content: [quoted(tail)] });
        break;
      }
      case 'tool.finished':
        this.#announce(event.id, event.name, '', {
          status: event.status === 'ok' ? 'completed' : 'failed',
          content: [...this.#diffs(event.diff), quoted(event.output)],
          locations: event.changed?.slice(0, MAX_LOCATIONS).map((path) => ({ path: join(this.#root, path) })),
        });
        this.#open.delete(event.id);
        break;
      case 'fix.phase':
        this.note(`**${event.phase}** ${event.detail}`);
        break;
      case 'fix.summary':
        this.note(event.diff ? `${fenced(event.diff, 'diff')}\n\n${event.markdown}` : event.markdown);
        break;
      case 'files.restored':
        this.note(`Restored by ${event.by}:\n${fenced(event.paths.join('\n'))}`);
        break;
      case 'notice':
        this.note(event.text);
        break;
      case 'result':
        this.#finish(event);
        break;
      default:
    }
  }

  #finish({ outcome, reason, sentTo = [] }: ResultEvent): void {
    this.#endReply();
    for (const toolCallId of this.#open.keys())
      this.#send({ sessionUpdate: 'tool_call_update', toolCallId, status: 'failed' });
    this.#open.clear();
    if (!['done', 'error', 'interrupted'].includes(outcome)) this.note(`**${outcome}:** ${reason}`);
    if (sentTo.length > 0) this.note(`*Data went to ${sentTo.join(', ')}.*`);
  }

  #say(sessionUpdate: 'agent_message_chunk' | 'agent_thought_chunk', text: string): void {
    if (!text) return;
    if (sessionUpdate === 'agent_message_chunk') this.#speaking = true;
    else this.#endReply();
    this.#send({ sessionUpdate, content: textBlock(this.#filters[sessionUpdate].push(text)) });
  }

  #endReply(): void {
    if (!this.#speaking) return;
    this.#speaking = false;
    this.#send({ sessionUpdate: 'agent_message_chunk', content: textBlock(this.#filters.agent_message_chunk.end()) });
  }

  #announce(
    toolCallId: string,
    tool: string,
    summary: string,
    state: Pick<acp.ToolCall, 'status' | 'content' | 'locations'>,
  ): acp.ToolCall {
    const line = inert(`${tool} ${summary}`).replace(/\s+/g, ' ').trim();
    const title = new NoImages().push(line.length > MAX_TITLE ? `${line.slice(0, MAX_TITLE)}…` : line);
    const call = { toolCallId, title, kind: KINDS.get(tool) ?? 'other', ...state };
    this.#send(
      this.#open.has(toolCallId)
        ? { sessionUpdate: 'tool_call_update', toolCallId, ...state }
        : { sessionUpdate: 'tool_call', ...call },
    );
    this.#open.set(toolCallId, '');
    return call;
  }

  /** One for each hunk. They come from the redacted patch, so the editor is sent no more of a file than that. */
  #diffs(patch: string | undefined): acp.ToolCallContent[] {
    if (!patch) return [];
    const diffs = (attempt(() => parsePatch(patch)) ?? []).flatMap(({ oldFileName, newFileName = '', hunks }) =>
      hunks.map(({ lines }): acp.ToolCallContent => {
        const side = (sign: string): string =>
          lines.flatMap((line) => (line[0] === ' ' || line[0] === sign ? `${line.slice(1)}\n` : [])).join('');
        const path = join(this.#root, newFileName.replace(/^b\//, ''));
        return { type: 'diff', path, oldText: oldFileName === '/dev/null' ? null : side('-'), newText: side('+') };
      }),
    );
    return diffs.length > 0 ? diffs : [quoted(patch)];
  }
}
