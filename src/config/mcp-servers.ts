import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { decodeText } from '../base/decode-text.ts';
import { digest } from '../base/digest.ts';
import { ifExists, messageOf, UsageError } from '../base/errors.ts';
import { JsonStore } from '../base/json-store.ts';
import { describeIssue } from '../base/schema-issues.ts';
import { adviceOn } from './config-file.ts';
import { type LoadedConfig, trustStore, type UntrustedFile, UntrustedProject } from './load-config.ts';
import { leavesOf } from './loosening.ts';
import { MCP_SWITCHES, type McpEntry, mcpServer } from './schema.ts';

export interface McpServer {
  name: string;
  entry: McpEntry;
  /** The file that says what it runs or where it is. */
  origin: string;
  enabled: boolean;
  /** Set where that file has yet to be trusted. */
  untrusted?: UntrustedFile;
}

interface Places extends LoadedConfig {
  home: string;
  project: { root: string };
}

const MAX_BYTES = 1024 * 1024;
/** Other programs keep their own keys in this file, and call streamable HTTP `http`. No file can enable its servers. */
const sharedFile = z.object({
  mcpServers: z.optional(
    z.record(
      z.string(),
      z.object({
        ...z.omit(mcpServer, { enabled: true }).shape,
        type: z.optional(z.enum(['stdio', 'sse', 'http', 'streamable-http'])),
      }),
    ),
  ),
});

const switches = (home: string): JsonStore<boolean> => new JsonStore(join(home, MCP_SWITCHES));
/** By file too, so that a project's server gains nothing by taking the name of one that is enabled. */
const switchKey = ({ name, origin }: Pick<McpServer, 'name' | 'origin'>): string => `${name} in ${origin}`;

export function setSwitch(home: string, server: McpServer, enabled: boolean): void {
  switches(home).set(switchKey(server), enabled);
}

function isSwitchedOn(home: string, root: string): boolean {
  const suffix = switchKey({ name: '', origin: join(root, '.mcp.json') });
  return switches(home)
    .entries()
    .some(([key, enabled]) => enabled && key.endsWith(suffix));
}

function jsonOf(text: string, path: string): unknown {
  try {
    return JSON.parse(text.trim() ? text : '{}');
  } catch (error) {
    // The parser's own message quotes the text, which may hold a key.
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? `:${text.slice(0, Number(position)).split('\n').length}` : '';
    throw new UsageError(
      `${path}${line} is not valid JSON, which allows no comments and no comma before } or ]. Correct it.`,
    );
  }
}

/** The project's `.mcp.json`, if it names any server, in the form that trust is given to. */
export function readMcpFile(root: string): UntrustedFile | undefined {
  const path = join(root, '.mcp.json');
  const stats = ifExists(() => statSync(path));
  if (!stats) return undefined;
  if (!stats.isFile() || stats.size > MAX_BYTES) throw new UsageError(`${path} must be a JSON file of at most 1 MB.`);
  const bytes = readFileSync(path);
  const parsed = sharedFile.safeParse(jsonOf(decodeText(bytes), path), { reportInput: true });
  if (!parsed.success)
    throw new UsageError(
      parsed.error.issues.map((issue) => `${path}: ${describeIssue(sharedFile, issue)}${adviceOn(issue)}`).join('\n'),
    );
  const entries = Object.entries(parsed.data.mcpServers ?? {}).map(([name, { type, ...entry }]) => [
    name,
    { ...entry, type: type === 'http' ? 'streamable-http' : type },
  ]);
  const values = { mcp: { servers: Object.fromEntries(entries) } };
  const settings = leavesOf(values).map(([key, value]) => `${key.join('.')}: ${JSON.stringify(value)}`);
  return settings.length > 0 ? { path, values, digest: digest(bytes), settings } : undefined;
}

/** The servers of the configuration and, `withShared`, those of `.mcp.json` that have other names. */
export function mcpServersOf({ config, origins, home, project }: Places, withShared: boolean): McpServer[] {
  const switched = (server: Pick<McpServer, 'name' | 'origin'>): boolean | undefined =>
    switches(home).get(switchKey(server));
  const own = Object.entries(config.mcp.servers ?? {}).flatMap(([name, entry = {}]): McpServer[] => {
    const originOf = (key: string): string | undefined => origins.get(`mcp.servers.${name}.${key}`);
    const origin = originOf('command') ?? originOf('url') ?? originOf('type');
    // A project may turn off a server that only some of its users have.
    if (origin === undefined && !entry.enabled) return [];
    const server = { name, entry, origin: origin ?? originOf('enabled') ?? '' };
    const turnedOff = entry.enabled === false && originOf('enabled') !== origin;
    return [{ ...server, enabled: !turnedOff && (switched(server) ?? entry.enabled ?? false) }];
  });
  const file = withShared ? readMcpFile(project.root) : undefined;
  if (!file) return own;
  const untrusted = trustStore(home).get(file.path) === file.digest ? undefined : file;
  const shared = Object.entries(file.values.mcp?.servers ?? {})
    .filter(([name]) => !Object.hasOwn(config.mcp.servers ?? {}, name))
    .map(([name, entry]) => ({ name, entry, origin: file.path, untrusted }));
  return [...own, ...shared.map((server) => ({ ...server, enabled: switched(server) ?? false }))];
}

/** `.mcp.json` is not even read until one of its servers is enabled, so that it cannot stop a run that has no use for it. */
export function enabledMcpServers(places: Places): McpServer[] {
  const enabled = mcpServersOf(places, isSwitchedOn(places.home, places.project.root)).filter(({ enabled }) => enabled);
  for (const { untrusted } of enabled) if (untrusted) throw new UntrustedProject(untrusted);
  return enabled;
}
