import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MCP_SWITCHES } from '../../config/schema.ts';
import type { Parts } from '../assemble.ts';
import type { McpServers } from './servers.ts';

/** Loads the MCP client at its first use, and only where a server could be enabled. */
export class LazyMcp {
  readonly #parts: Parts;
  #servers?: McpServers;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async open(): Promise<McpServers | undefined> {
    const { config, home } = this.#parts;
    if (config.security.profile === 'strict') return undefined;
    const isEnabled = Object.values(config.mcp.servers ?? {}).some((entry) => entry?.enabled);
    if (isEnabled || existsSync(join(home, MCP_SWITCHES)))
      this.#servers ??= new (await import('./servers.ts')).McpServers(this.#parts);
    return this.#servers;
  }

  async close(): Promise<void> {
    await this.#servers?.close();
  }
}
