import * as z from 'zod/mini';
import { withinTime } from '../base/abortable.ts';
import { attempt, Refusal } from '../base/errors.ts';
import { isPlainObject } from '../config/loosening.ts';
import type { Definition } from '../links/mcp/catalog.ts';
import { LinkError } from '../links/mcp/link.ts';
import { serverPrefix } from '../links/mcp/names.ts';
import { capped, type McpSource, mcpTool } from './mcp.ts';
import type { Tool } from './tool.ts';

const NAME = 'mcp';
/** How long a search waits for a server that is starting. */
const PATIENCE_MS = 10_000;
const MAX_MATCHES = 8;

const schema = z.object({
  query: z.optional(z.string().check(z.maxLength(500))),
  tool: z.optional(z.string()),
  arguments: z.optional(z.record(z.string(), z.unknown())),
});

/**
 * The way to the tools whose definitions are not in the prompt. They arrive as a result, so the start of the prompt
 * stays as it is; and a call through here passes the gate under the name of the tool that it is for.
 */
export function mcpFinder(sources: readonly McpSource[]): Tool<z.infer<typeof schema>> {
  const names = sources.map(({ name }) => name).join(', ');
  return {
    name: NAME,
    description: `Tools, resources and prompts of MCP servers (${names}). Find them with query, or list all with none. Call one with tool and arguments.`,
    schema,
    async standsFor(given, signal) {
      const inner: unknown = given.name === NAME ? attempt(() => JSON.parse(given.arguments)) : undefined;
      const call =
        isPlainObject(inner) && typeof inner.tool === 'string' && inner.tool !== ''
          ? { ...given, name: inner.tool, arguments: JSON.stringify(inner.arguments ?? {}) }
          : given;
      const source = sources.find(({ name }) => call.name.startsWith(serverPrefix(name)));
      if (!source) return undefined;
      const find = (): Definition | undefined =>
        source.link.catalog?.definitions.find(({ name }) => name === call.name);
      const problem = find() ? undefined : await learn(source, 2 ** 31 - 1, signal);
      const definition = find();
      if (definition) return { call, tool: mcpTool(source, definition) };
      if (problem) source.onContent();
      // A name that is nearly right is not taken for another: `delete_user` is one letter from `delete_users`.
      throw new Refusal(problem ?? `There is no tool ${call.name}. Find the right name with the mcp tool.`);
    },
    plan({ query = '', tool }) {
      if (tool) throw new Refusal(`There is no tool ${tool}. Call mcp with no arguments to list them.`);
      return {
        summary: query,
        effects: [{ kind: 'declared', level: 0, why: 'asks the MCP servers what they offer' }],
        detached: true,
        async run({ signal, outputLimit }) {
          const problems = await Promise.all(sources.map((source) => learn(source, PATIENCE_MS, signal)));
          for (const source of sources) source.onContent();
          const definitions = sources.flatMap(({ link }) => link.catalog?.definitions ?? []);
          const text = [...problems.filter(Boolean), ...describe(definitions, query, outputLimit * 0.9)].join('\n');
          return { output: sources[0] ? capped(text, outputLimit, sources[0].redactor) : text };
        },
      };
    },
  };
}

/** Gives why the server's tools are not known, if they are not. */
async function learn({ name, link }: McpSource, ms: number, signal: AbortSignal): Promise<string | undefined> {
  try {
    return (await withinTime(link.learn(), ms, signal)) ? undefined : `The MCP server ${name} is still starting.`;
  } catch (error) {
    if (error instanceof LinkError || error instanceof Refusal) return error.message;
    throw error;
  }
}

function describe(definitions: readonly Definition[], query: string, room: number): string[] {
  const words = query.toLowerCase().match(/[\p{L}\p{N}_-]+/gu) ?? [];
  const score = ({ name, description }: Definition): number => {
    const [inName, inText] = [name.toLowerCase(), description.toLowerCase()];
    const of = (word: string): number =>
      inName === word ? 100 : inName.includes(word) ? 3 : Number(inText.includes(word));
    return words.reduce((sum, word) => sum + of(word), 0);
  };
  const matches = definitions.filter((one) => score(one) > 0).sort((a, b) => score(b) - score(a));
  if (matches.length === 0) {
    const lines = definitions.map(({ name, description }) => `${name}: ${description.split('\n')[0]?.slice(0, 80)}`);
    const all = lines.join('\n').length < room ? lines : definitions.map(({ name }) => name);
    return [`${words.length > 0 ? 'Nothing matches. ' : ''}Give a name as query to see its arguments.`, ...all];
  }
  const shown: string[] = [];
  for (const { name, description, parameters } of matches.slice(0, MAX_MATCHES)) {
    const line = JSON.stringify({ name, description, parameters });
    if (shown.length > 0 && shown.join('\n').length + line.length > room / 2) break;
    shown.push(line);
  }
  const rest = matches.slice(shown.length).map(({ name }) => name);
  return [...shown, ...(rest.length > 0 ? [`Also: ${rest.join(', ')}`] : [])];
}
