import { randomUUID } from 'node:crypto';
import type { Finished, Gate } from '../gate/gate.ts';
import type { Tool } from '../tools/tool.ts';

/** Passes a call through the gate, to a tool that the model need not be offered. */
export async function callOwnTool(gate: Gate, tool: Tool, args: object, signal: AbortSignal): Promise<Finished> {
  const call = { id: `${tool.name}_${randomUUID().slice(0, 8)}`, name: tool.name, arguments: JSON.stringify(args) };
  return gate.call(call, signal, [tool]);
}
