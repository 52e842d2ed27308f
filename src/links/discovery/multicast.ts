import { createSocket, type RemoteInfo } from 'node:dgram';
import { once } from 'node:events';
import { BlockList } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Bonjour, type ServiceConfig } from 'bonjour-service';
import { attempt, Failure, messageOf } from '../../base/errors.ts';

export const GROUP = '224.0.0.251';
export const PORT = 5353;

/** The largest packet that mDNS allows. The library's work on one grows with the square of its size. */
const MAX_PACKET = 9000;
const MAX_PACKETS_A_SECOND = 200;

/** One IPv4 network that this machine is on. */
export interface Link {
  address: string;
  prefix: number;
}

export function links(): Link[] {
  return Object.values(networkInterfaces()).flatMap((faces = []) => {
    const face = faces.find(({ family, internal }) => family === 'IPv4' && !internal);
    return face ? [{ address: face.address, prefix: Number(face.cidr?.split('/')[1] ?? 32) }] : [];
  });
}

/** Left to itself the library speaks on the default route alone, hears anyone, and throws where the port is taken. */
async function join({ address, prefix }: Link): Promise<Bonjour> {
  const socket = createSocket({ type: 'udp4', reuseAddr: true });
  try {
    await once(socket.bind(PORT), 'listening');
    socket.addMembership(GROUP, address);
    socket.setMulticastInterface(address);
    socket.setMulticastTTL(255);
  } catch (error) {
    socket.close();
    throw error;
  }
  // The options go on to multicast-dns, which the types leave out. A packet that cannot be sent is a packet lost.
  const bonjour = new Bonjour({ socket, bind: false } as Partial<ServiceConfig>, () => {});

  const neighbours = new BlockList();
  neighbours.addSubnet(address, prefix);
  const [deliver] = socket.listeners('message');
  let second = { until: 0, packets: 0 };
  socket.removeAllListeners('message').on('message', (packet: Buffer, from: RemoteInfo) => {
    if (packet.length > MAX_PACKET || !neighbours.check(from.address)) return;
    if (Date.now() > second.until) second = { until: Date.now() + 1000, packets: 0 };
    if (++second.packets <= MAX_PACKETS_A_SECOND) attempt(() => deliver?.(packet, from));
  });
  return bonjour;
}

/** Joins mDNS on each link that allows it. Throws where there are links, and none does. */
export async function joinAll(wanted: readonly Link[]): Promise<Bonjour[]> {
  const settled = await Promise.allSettled(wanted.map(join));
  const joined = settled.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));
  const refusal = settled.find((one) => one.status === 'rejected');
  if (joined.length > 0 || !refusal) return joined;
  throw new Failure(
    `mDNS cannot be used (${messageOf(refusal.reason)}). Free UDP port ${PORT}, or give the node by its address: ` +
      'bugbuster nodes trust HOST:PORT --fingerprint KEY',
  );
}
