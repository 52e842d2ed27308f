import { randomUUID } from 'node:crypto';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import * as z from 'zod/mini';
import { Refusal } from '../../base/errors.ts';
import { isPlainObject } from '../../config/loosening.ts';
import type { Finished } from '../../gate/gate.ts';
import type { AcpHost } from '../../links/runtimes/acp-client.ts';
import type { Effect } from '../../protocol/effects.ts';
import { readCommandIn } from '../../tools/command.ts';
import type { Plan, Tool } from '../../tools/tool.ts';
import { fingerprint, loadFile } from '../../workspace/text/disk.ts';
import { asText } from '../../workspace/text/text-file.ts';
import type { Parts } from '../assemble.ts';

/** Runs one piece of work at a time. Any error but a `Refusal` ends the agent's run. */
export type Exclusive = <T>(work: () => Promise<T>) => Promise<T>;

/** Rules in `agent.permissions` go by the name of the tool of ours that does the same. */
const TOOL_FOR_KIND: Record<string, string> = {
  read: 'read',
  search: 'search',
  edit: 'edit',
  delete: 'edit',
  move: 'edit',
  execute: 'bash',
};
const PATH_FIELDS = ['path', 'filePath', 'filepath', 'file_path', 'fileName'];
const SEALED = "which no approval can open in another agent's sandbox";

function planned(name: string, plan: Tool['plan']): Tool {
  return { name, description: '', schema: z.object({}), plan };
}

/** The agent does the thing itself, so a yes is all that the call gives. It never widens the sandbox. */
async function planPermission(parts: Parts, tool: string, call: ToolCallUpdate): Promise<Plan> {
  const { workspace, commands, project } = parts;
  const input = isPlainObject(call.rawInput) ? call.rawInput : {};
  const run: Plan['run'] = () => ({ output: 'Allowed.' });
  if (tool === 'bash') {
    const command = typeof input.command === 'string' ? input.command : (call.title ?? '');
    const { effects } = await readCommandIn(commands, command);
    for (const effect of effects) {
      if (effect.kind === 'network' || effect.kind === 'system')
        throw new Refusal(`${command} needs the network, ${SEALED}.`);
      if (effect.kind === 'write' && (await workspace.breachesOfCommandWrite(effect.path)).length > 0)
        throw new Refusal(`${command} changes a protected path, ${SEALED}.`);
    }
    const declared: Effect = { kind: 'declared', level: 1, why: 'runs a command in the sandbox' };
    return { summary: command, effects: [declared, ...effects.filter(({ kind }) => kind === 'forbidden')], run };
  }

  const kind = tool === 'edit' ? 'write' : 'read';
  const diffs = (call.content ?? []).filter((content) => content.type === 'diff');
  const named = [
    ...[...(call.locations ?? []), ...diffs].map(({ path }) => path),
    ...PATH_FIELDS.map((key) => input[key]),
  ];
  const paths = [
    ...new Set(named.flatMap((path) => (typeof path === 'string' ? [workspace.access.resolve(path, kind)] : []))),
  ];
  const sealed = kind === 'write' && paths.find((path) => workspace.breachesOfFileWrite(path).length > 0);
  if (sealed) throw new Refusal(`${workspace.access.display(sealed)} is a protected path, ${SEALED}.`);
  const effect: Effect =
    kind === 'write' ? { kind: 'declared', level: 1, why: 'changes a file' } : { kind, path: project.root };
  const summary = paths.map(workspace.access.display).join(', ') || (call.title ?? '');
  const preview = (): string => (typeof input.diff === 'string' ? input.diff : JSON.stringify(input, null, 2));
  return { summary, effects: [effect], preview, run };
}

/** A file whole, unlike our own `read`: an agent would write back a page as if it were all. */
function planWholeRead({ workspace: { access }, config, conversation }: Parts, given: string): Plan {
  const path = access.resolve(given, 'read');
  const name = access.display(path);
  const run: Plan['run'] = () => {
    const stored = loadFile(access.resolve(given, 'read'), name, config.tools.max_file_size);
    const file = stored && asText(stored.bytes);
    if (!stored || !file) throw new Refusal(`${name} ${stored ? 'is not text' : 'does not exist'}.`);
    conversation.emit({ type: 'file.seen', path, fingerprint: fingerprint(stored.bytes) });
    return { output: file.decoded };
  };
  return { summary: name, effects: [{ kind: 'read', path }], run };
}

/** Answers another agent's requests by putting each through the gate. */
export function gatedRequests(
  parts: Parts,
  exclusive: Exclusive,
  signal: AbortSignal,
): Pick<AcpHost, 'allows' | 'read' | 'write'> {
  const pass = (name: string, args: object, offered?: Tool[]): Promise<Finished> =>
    exclusive(() =>
      parts.gate.call(
        { id: `agent_${randomUUID().slice(0, 8)}`, name, arguments: JSON.stringify(args) },
        signal,
        offered,
      ),
    );
  const outputOf = ({ status, output, advice }: Finished): string => {
    if (status !== 'ok') throw new Refusal([output, advice].filter(Boolean).join('\n'));
    return output;
  };
  return {
    async allows(call) {
      const tool = TOOL_FOR_KIND[call.kind ?? 'other'];
      const plan: Tool['plan'] = () => {
        if (tool) return planPermission(parts, tool, call);
        throw new Refusal(`"${call.title}" is no read, edit or command, which are all that its sandbox allows.`);
      };
      return (await pass(tool ?? 'other', {}, [planned(tool ?? 'other', plan)])).status === 'ok';
    },
    read: async (path) => outputOf(await pass('read', {}, [planned('read', () => planWholeRead(parts, path))])),
    write: async (path, content) => void outputOf(await pass('write', { path, content })),
  };
}
