import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { codeOf, messageOf, UsageError } from '../../base/errors.ts';

/** For a client to send its request. A response may take any time. */
export const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 5000 };

const MAX_PORT = 65535;

/** The port that `--port` names, or else the configured one. */
export function portFrom(flag: string | undefined, configured: number): number {
  if (flag === undefined) return configured;
  if (/^\d+$/.test(flag) && Number(flag) <= MAX_PORT) return Number(flag);
  throw new UsageError(`--port takes a whole number from 0 to ${MAX_PORT}, not "${flag}".`);
}

/** Gives the port. `setting` is where the user can change the address. */
export async function bind(server: Server, host: string, port: number, setting: string): Promise<number> {
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError(
      codeOf(error) === 'EADDRINUSE'
        ? `Port ${port} is in use. Choose another with --port, or take a free one with --port 0.`
        : `Cannot listen on ${host}, port ${port} (${messageOf(error)}). Check ${setting} and --port.`,
    );
  });
  return (server.address() as AddressInfo).port;
}
