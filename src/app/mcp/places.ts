import { UsageError } from '../../base/errors.ts';
import { resolveFolder } from '../../config/loosening.ts';
import type { McpServer } from '../../config/mcp-servers.ts';
import type { McpEntry } from '../../config/schema.ts';
import { resolveVariables } from '../../config/variables.ts';
import type { Place } from '../../links/mcp/link.ts';
import { secretsOf } from '../../models/keys.ts';
import { isCredential } from '../../secrets/secret-values.ts';
import type { Environment } from '../environment.ts';

export const typeOf = ({ type, url }: McpEntry): Place['type'] => type ?? (url ? 'streamable-http' : 'stdio');

/** Teaches the redactor an entry's credentials, as far as their variables are set. */
export function learnSecrets({ headers, url, env: given = {} }: McpEntry, { env, redactor }: Environment): void {
  const credentials = Object.entries(given).filter(([name, value]) => isCredential(name, value));
  for (const value of secretsOf({ headers: { ...Object.fromEntries(credentials), ...headers }, base_url: url }, env))
    redactor.add(value);
}

/** What an entry runs, or where it leads, with its variables filled in. */
export function placeOfServer({ name, entry: written, origin }: McpServer, environment: Environment): Place {
  const { env, project } = environment;
  const key = `mcp.servers.${name}`;
  const entry = resolveVariables(withDefaults(written, env), key, env);
  learnSecrets(entry, environment);
  const type = typeOf(entry);
  if (type !== 'stdio') {
    const url = entry.url && URL.canParse(entry.url) ? new URL(entry.url) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
      throw new UsageError(
        `${key}.url must be an http or https address, with credentials in headers. Correct ${origin}.`,
      );
    for (const [field, value] of url.searchParams) if (isCredential(field, value)) environment.redactor.add(value);
    return { type, url, headers: entry.headers ?? {} };
  }
  const { command, args = [], folders = [], hosts, write } = entry;
  if (!command) throw new UsageError(`${key} needs a command or a url. Correct ${origin}.`);
  const service = {
    name: `MCP server ${name}`,
    argv: [command.includes('/') ? resolveFolder(command, project.root) : command, ...args],
    cwd: project.root,
    env: entry.env,
    hosts,
    folders: folders.map((folder) => resolveFolder(folder, project.root)),
    // Nothing keeps the project read-only in a container, so there undo has to watch every server.
    writes: write || environment.config.security.sandbox === 'container',
  };
  return { type, service };
}

/** `${VAR:-default}` is common in `.mcp.json`. */
function withDefaults(entry: McpEntry, env: NodeJS.ProcessEnv): McpEntry {
  const choose = (_: string, name: string, fallback: string): string => (env[name] ? `\${${name}}` : fallback);
  return JSON.parse(JSON.stringify(entry), (_key, value: unknown) =>
    typeof value === 'string' ? value.replace(/\$\{(\w+):-([^}]*)\}/g, choose) : value,
  );
}
