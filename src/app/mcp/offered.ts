import { digest } from '../../base/digest.ts';
import { type McpEntry, mcpServer } from '../../config/schema.ts';
import type { Need } from '../../gate/needs.ts';
import { decide } from '../../gate/policy.ts';
import type { Parts } from '../assemble.ts';
import { learnSecrets } from './places.ts';

/**
 * Enables, for one conversation, a server that a client brings. An editor may have it from a cloned project's
 * settings, so it takes the user's yes. Gives the reason where it is not enabled.
 */
export async function enableOffered(
  parts: Parts,
  name: string,
  entry: McpEntry,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { config, origins, approvals, conversation, workspace } = parts;
  const written = JSON.stringify([name, entry]);
  if (config.security.profile === 'strict') return 'the strict profile has no MCP tools';
  if (Object.hasOwn(config.mcp.servers ?? {}, name)) return "bugbuster's own configuration has a server of that name";
  if (written.includes('${')) return "it names a variable, which only bugbuster's own configuration may";
  if (!mcpServer.safeParse(entry).success) return 'its entry is not valid';
  learnSecrets(entry, parts);
  await workspace.survey();

  const { url, command, args = [], env = {} } = entry;
  const why = url
    ? 'connects to an MCP server that the editor names'
    : 'starts an MCP server that the editor names, in a sandbox';
  const needs: Need[] = [{ level: 2, key: `offered-mcp:${digest(written)}`, why }];
  const decision = decide(needs, {
    mode: config.agent.permission_mode,
    isRemembered: approvals.isRemembered,
    sawOutsideContent: conversation.transcript.sawOutsideContent,
  });
  if (decision.verdict === 'refuse') return 'the permission mode is deny';
  const variables = Object.keys(env).map((key) => `${key}=…`);
  const summary = `${name}: ${url ?? [...variables, command, ...args].join(' ')}`;
  if (decision.verdict === 'ask' && !(await approvals.ask({ tool: 'mcp', summary, needs }, signal)).allow) {
    signal.throwIfAborted();
    return 'it was not allowed';
  }
  config.mcp.servers = { ...config.mcp.servers, [name]: { ...entry, enabled: true } };
  origins.set(`mcp.servers.${name}.type`, "the editor's settings");
  return undefined;
}
