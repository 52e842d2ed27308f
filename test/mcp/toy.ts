import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld } from '../support/world.ts';
import toyServer from './toy-server.cjs';

export const { answer, TOOLS } = toyServer;
export const SECRET = ['made', 'up', 'Zq81kfAo2Lx7'].join('-');
export const namesIn = (request) => request.tools.map((tool) => tool.function.name);
export const allowing = (...names) => ({
  permissions: Object.fromEntries(names.map((name) => [name, 'auto-approve'])),
});

/** A world with the toy server, outside the project, as `toy`. Its tools are in the project's `tools.json`. */
export async function toyWorld({ tools = TOOLS, entry = {}, config = {}, files = {}, ...options } = {}) {
  const world = await createWorld({ files: { 'tools.json': JSON.stringify(tools), ...files }, ...options });
  const script = join(world.userHome, 'toy.cjs');
  copyFileSync(join(import.meta.dirname, 'toy-server.cjs'), script);
  const toy = { command: 'node', args: [script, 'tools.json'] };
  world.configure({ ...config, mcp: { servers: { toy: { ...toy, enabled: true, ...entry } } } });
  return Object.assign(world, { toy });
}
