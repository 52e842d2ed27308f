import { digest } from '../../base/digest.ts';
import { isPlainObject } from '../../config/loosening.ts';
import type { ToolSpec } from '../../protocol/messages.ts';
import { toolName } from './names.ts';
import { adaptSchema, Unadaptable } from './schemas.ts';

export type Method = 'tools/call' | 'resources/list' | 'resources/read' | 'prompts/list' | 'prompts/get';

/** Something that a server can be asked for, as a tool. */
export interface Definition extends ToolSpec {
  method: Method;
  /** The server's own name for it. */
  original: string;
  /** Of all that the server said of it. */
  digest: string;
}

export interface Catalog {
  definitions: Definition[];
  /** Each tool that cannot be offered, with the reason. */
  dropped: string[];
}

/** What a server says it has. */
export interface Offer {
  tools: unknown[];
  resources: boolean;
  prompts: boolean;
}

const MAX_DESCRIPTION = 2000;
const TEXT = { type: 'string' };

const BESIDE_TOOLS = [
  ['resources', 'resources/list', 'list_resources', "List this server's resources.", {}],
  ['resources', 'resources/read', 'read_resource', 'Read a resource.', { uri: TEXT }],
  ['prompts', 'prompts/list', 'list_prompts', "List this server's prompts.", {}],
  ['prompts', 'prompts/get', 'get_prompt', 'Get a prompt.', { name: TEXT, arguments: { type: 'object' } }],
] as const;

export function catalogOf(server: string, offer: Offer): Catalog {
  const definitions = new Map<string, Definition>();
  const dropped: string[] = [];
  for (const tool of offer.tools) {
    const { name: original, description, inputSchema } = isPlainObject(tool) ? tool : ({} as Record<string, unknown>);
    try {
      if (typeof original !== 'string') throw new Unadaptable('it has no name');
      const name = toolName(server, original);
      if (definitions.has(name)) throw new Unadaptable('an earlier tool has its name');
      definitions.set(name, {
        name,
        description: typeof description === 'string' ? description.slice(0, MAX_DESCRIPTION) : '',
        parameters: adaptSchema(inputSchema),
        method: 'tools/call',
        original,
        digest: digest(JSON.stringify(tool)),
      });
    } catch (error) {
      if (!(error instanceof Unadaptable)) throw error;
      dropped.push(`${JSON.stringify(original ?? '').slice(0, 100)}: ${error.message}`);
    }
  }
  for (const [capability, method, original, description, properties] of BESIDE_TOOLS) {
    if (!offer[capability]) continue;
    const name = toolName(server, definitions.has(toolName(server, original)) ? method : original);
    const parameters = { type: 'object', properties, required: Object.keys(properties).slice(0, 1) };
    definitions.set(name, { name, description, parameters, method, original, digest: method });
  }
  return { definitions: [...definitions.values()], dropped };
}
