import { BlockList, isIP } from 'node:net';
import { networkInterfaces } from 'node:os';

const LOOPBACK = ['127.0.0.0/8', '0.0.0.0/32', '::/127'];
/** Private, shared, link-local, reserved and multicast ranges, and the IPv6 ranges that wrap any IPv4 address. */
const NOT_PUBLIC = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24'],
  ...['192.168.0.0/16', '198.18.0.0/15', '224.0.0.0/3', '::/96', '64:ff9b:1::/48', '2002::/16', 'fc00::/7'],
  ...['fe80::/9', 'ff00::/8'],
];

const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');

/** An IPv4 range also holds that range's IPv4-mapped IPv6 addresses. */
function within(ranges: readonly string[], address: string): boolean {
  const list = new BlockList();
  for (const [start = '', bits] of ranges.map((range) => range.split('/')))
    list.addSubnet(start, Number(bits), familyOf(start));
  return list.check(address, familyOf(address));
}

/** The addresses that a host stands for with no look-up. Empty for a name. */
export function literalAddresses(host: string): string[] {
  if (host === 'localhost') return ['127.0.0.1', '::1'];
  const bare = host.replace(/^\[|\]$/g, '');
  return isIP(bare) ? [bare] : [];
}

/** Whether a host or an address is this machine's loopback. */
export function isThisMachine(host: string): boolean {
  return literalAddresses(host).some((address) => within(LOOPBACK, address));
}

export function interfaceAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((faces = []) => faces.map(({ address }) => address));
}

/** Whether an address is loopback, or that of one of this machine's interfaces. */
export function isOwnAddress(address: string): boolean {
  const own = interfaceAddresses().map((one) => `${one}/${familyOf(one) === 'ipv6' ? 128 : 32}`);
  return within([...LOOPBACK, ...own], address);
}

export function isPublic(address: string): boolean {
  // NAT64 carries an IPv4 address in its last 32 bits.
  const translated = NOT_PUBLIC.flatMap((range) => {
    const [start, bits] = range.split('/');
    return range.includes(':') ? [] : [`64:ff9b::${start}/${96 + Number(bits)}`];
  });
  return isIP(address) !== 0 && !within([...NOT_PUBLIC, ...translated], address);
}
