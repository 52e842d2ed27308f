import { loadEnvironment, type Options } from '../../../app/environment.ts';
import { learnSecrets, typeOf } from '../../../app/mcp/places.ts';
import { knownCatalog } from '../../../app/mcp/servers.ts';
import { switchServer } from '../../../app/mcp/switches.ts';
import { Session } from '../../../app/session.ts';
import { Failure, messageOf } from '../../../base/errors.ts';
import { mcpServersOf } from '../../../config/mcp-servers.ts';
import type { Catalog } from '../../../links/mcp/catalog.ts';
import { print, printJson } from '../output.ts';
import { inert } from '../terminal-text.ts';

const STRICT = 'The strict profile offers no MCP tools.\n';

const toolsIn = ({ definitions }: Catalog): string[] =>
  definitions.flatMap(({ name, method }) => (method === 'tools/call' ? [name] : []));

function contentsOf(catalog: Catalog): string {
  const lines = [
    `tools: ${toolsIn(catalog).join(', ') || 'none'}`,
    ...catalog.dropped.map((why) => `left out: ${why}`),
  ];
  return lines.map((line) => `  ${line}\n`).join('');
}

/** Starts nothing: the tools are those of each server's last run. */
export function list(flags: Options & { json?: boolean }): number {
  const environment = loadEnvironment(flags);
  const { redactor, config } = environment;
  const servers = mcpServersOf(environment, true);
  for (const server of servers) {
    const { name, entry, origin, enabled, untrusted } = server;
    learnSecrets(entry, environment);
    const catalog = knownCatalog(environment, server);
    const target = entry.url?.replace(/\?.*/s, '') ?? [entry.command, ...(entry.args ?? [])].join(' ');
    const row = { name, type: typeOf(entry), target, origin, enabled, trusted: !untrusted };
    const state = `${enabled ? 'enabled' : 'disabled'}${untrusted ? ', waits for `bugbuster trust`' : ''}`;
    const text = `${name} (${state})\n  ${row.type}: ${target}\n  from ${origin}\n${catalog ? contentsOf(catalog) : ''}`;
    if (flags.json) printJson(redactor.redactAll({ ...row, tools: catalog ? toolsIn(catalog) : null }));
    else print(inert(redactor.redact(text)));
  }
  if (flags.json) return 0;
  if (servers.length === 0) print('There are no MCP servers. Add one under mcp.servers in the configuration.\n');
  else if (config.security.profile === 'strict') print(STRICT);
  return 0;
}

/** Runs the server once, so that a mistake shows now and the next task has its tools from the first request. */
export async function enable(name: string, flags: Options): Promise<number> {
  const environment = loadEnvironment(flags);
  if (!switchServer(environment, name, true).enabled) {
    const file = environment.origins.get(`mcp.servers.${name}.enabled`);
    print(inert(`${name} is enabled elsewhere, but ${file} turns it off here.\n`));
    return 0;
  }
  print(inert(`Enabled ${name}.\n`));
  const session = new Session(environment, { modelOptional: true });
  try {
    const catalog = await session.learnMcpServer(name);
    print(catalog ? inert(contentsOf(catalog)) : STRICT);
    return 0;
  } catch (error) {
    const advice = `It stays enabled. To turn it off: bugbuster mcp disable ${name}`;
    throw new Failure(environment.redactor.redact(`${messageOf(error)}\n${advice}`));
  } finally {
    await session.close();
  }
}

export function disable(name: string, flags: Options): number {
  switchServer(loadEnvironment(flags), name, false);
  print(inert(`Disabled ${name}.\n`));
  return 0;
}
