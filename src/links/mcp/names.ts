import { digest } from '../../base/digest.ts';

/** What every provider takes as a tool's name. */
const VALID = /^[\w-]{1,64}$/;

const plain = (name: string): string => name.replace(/[^A-Za-z0-9-]+/g, '_');

/** It holds no `__` and does not end in `_`, so that no name can belong to two servers. */
export function serverPrefix(server: string): string {
  const isValid = server.length <= 32 && /^[A-Za-z][A-Za-z0-9-]*(?:_[A-Za-z0-9-]+)*$/.test(server);
  return isValid ? `${server}__` : `${plain(`mcp_${server.slice(0, 20)}_${digest(server).slice(0, 6)}`)}__`;
}

/** A name that must be changed carries a hash of the original, and so does not depend on the server's other tools. */
export function toolName(server: string, tool: string): string {
  const prefix = serverPrefix(server);
  if (tool !== '' && VALID.test(prefix + tool)) return prefix + tool;
  return `${(prefix + plain(tool)).slice(0, 55)}_${digest(tool).slice(0, 8)}`;
}
