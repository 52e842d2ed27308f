import { once } from 'node:events';
import { BlockList, connect, isIPv4 } from 'node:net';
import { UsageError } from '../../base/errors.ts';

/** What a scan may touch. */
export interface Scope {
  range: string;
  hosts: string[];
  ports: number[];
}

/** Link-local addresses are left out: a cloud's metadata service is among them. */
const PRIVATE = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];
const WIDEST_PREFIX = 22;
const MAX_PORTS = 8;
const AT_ONCE = 128;
const WAIT_MS = 700;

function isPrivate(address: string): boolean {
  const list = new BlockList();
  for (const [start = '', bits] of PRIVATE.map((range) => range.split('/'))) list.addSubnet(start, Number(bits));
  return list.check(address);
}

export function parseScope(range: string, portList: string): Scope {
  const [, address = '', bits = '32'] = /^([\d.]+)(?:\/(\d\d?))?$/.exec(range) ?? [];
  const prefix = Number(bits);
  if (!isIPv4(address) || prefix > 32) throw new UsageError('--scan takes an IPv4 range, such as 192.168.1.0/24.');
  if (!isPrivate(address))
    throw new UsageError(`${range} is not a private range. Choose one within ${PRIVATE.join(', ')}.`);
  if (prefix < WIDEST_PREFIX)
    throw new UsageError(`${range} is too wide. A scan takes a /${WIDEST_PREFIX} or a narrower range.`);
  const ports = [...new Set(portList.split(',').map((port) => (/^\d{1,5}$/.test(port) ? Number(port) : 0)))];
  if (ports.length > MAX_PORTS || ports.some((port) => port < 1 || port > 65535))
    throw new UsageError(`--ports takes up to ${MAX_PORTS} port numbers with commas between them, such as 11434,8080.`);

  const size = 2 ** (32 - prefix);
  const number = address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
  const all = Array.from({ length: size }, (_, offset) =>
    [24, 16, 8, 0].map((shift) => ((number - (number % size) + offset) >>> shift) & 255).join('.'),
  );
  // The first and the last address stand for the network and for all on it.
  return { range: `${all[0]}/${prefix}`, hosts: size > 2 ? all.slice(1, -1) : all, ports };
}

async function isOpen(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port });
  socket.setTimeout(WAIT_MS, () => socket.destroy(new Error('no answer')));
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/** Gives each `host:port` that accepts a connection. Nothing is sent on it, and nothing is read. */
export async function scan({ hosts, ports }: Scope, signal: AbortSignal): Promise<string[]> {
  const targets = hosts.flatMap((host) => ports.map((port) => ({ host, port, open: false })));
  const waiting = targets.values();
  const work = async (): Promise<void> => {
    for (const target of waiting) if (!signal.aborted) target.open = await isOpen(target.host, target.port);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  signal.throwIfAborted();
  return targets.filter(({ open }) => open).map(({ host, port }) => `${host}:${port}`);
}
