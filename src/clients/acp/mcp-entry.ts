import type * as acp from '@agentclientprotocol/sdk';
import type { McpEntry } from '../../config/schema.ts';

const byName = (pairs: readonly { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** An editor's server in the form of `mcp.servers`. It is granted no host, no folder and no writing. */
export function mcpEntryOf(server: acp.McpServer): McpEntry {
  if ('command' in server)
    return { type: 'stdio', command: server.command, args: server.args, env: byName(server.env) };
  return { type: server.type === 'http' ? 'streamable-http' : 'sse', url: server.url, headers: byName(server.headers) };
}
