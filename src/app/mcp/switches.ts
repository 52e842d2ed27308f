import { AuditLog } from '../../audit/audit-log.ts';
import { UsageError } from '../../base/errors.ts';
import { nearestName } from '../../base/nearest-name.ts';
import { UntrustedProject } from '../../config/load-config.ts';
import { type McpServer, mcpServersOf, setSwitch } from '../../config/mcp-servers.ts';
import { AuditTrail } from '../../gate/audit-trail.ts';
import type { Environment } from '../environment.ts';

/** Turns a server on or off from now on. The user's own files stay as they are. */
export function switchServer(environment: Environment, name: string, enabled: boolean): McpServer {
  const { home, project, redactor, config } = environment;
  const find = (): McpServer | undefined =>
    mcpServersOf(environment, !Object.hasOwn(config.mcp.servers ?? {}, name)).find((server) => server.name === name);
  const server = find();
  if (!server) {
    const nearest = nearestName(
      name,
      mcpServersOf(environment, true).map((known) => known.name),
    );
    const advice = nearest ? `Did you mean "${nearest}"?` : '`bugbuster mcp list` shows those that there are.';
    throw new UsageError(`There is no MCP server "${name}". ${advice}`);
  }
  if (enabled && server.untrusted) throw new UntrustedProject(server.untrusted);
  const log = new AuditLog(home);
  try {
    new AuditTrail(log, redactor, project.root, null).record({
      kind: 'permission',
      name: 'mcp',
      detail: `${name} in ${server.origin}`,
      risk_level: 2,
      approval: 'user',
      result: enabled ? 'enabled' : 'disabled',
    });
    setSwitch(home, server, enabled);
  } finally {
    log.close();
  }
  return find() ?? server;
}
