import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from 'bonjour-service';
import { parseFingerprint, plainName } from '../nodes/identity.ts';
import { joinAll, type Link } from './multicast.ts';

/** What something on the network says of itself. Only the address, which is the packet's sender, is not its own claim. */
export interface Heard {
  kind: 'node' | 'ollama' | 'openai_compat';
  name: string;
  /** `host:port` */
  address: string;
  /** A node's key. */
  fingerprint?: string;
}

const NODE_SERVICE = 'bugbuster';
const SERVICES = { [NODE_SERVICE]: 'node', ollama: 'ollama', openai: 'openai_compat' } as const;
export const SERVICE_NAMES = Object.keys(SERVICES).map((type) => `_${type}._tcp.local`);

const MAX_EACH = 64;
/** Multicast is lossy, above all on Wi-Fi, so the question is asked before each of these waits. */
const WAITS_MS = [400, 800];

function heardOf(kind: Heard['kind'], { name, port, txt, referer }: Service): Heard | undefined {
  if (!referer || !port) return undefined;
  const address = `${referer.address}:${port}`;
  if (kind !== 'node') return { kind, name: plainName(name), address };
  const fingerprint = parseFingerprint(String(txt?.key));
  return fingerprint ? { kind, name: plainName(String(txt.name ?? name)), address, fingerprint } : undefined;
}

/** Asks who is there, and listens for a moment. It connects to nothing. */
export async function browse(links: readonly Link[]): Promise<Heard[]> {
  const joined = await joinAll(links);
  const heard = new Map<string, Heard>();
  const browsers = joined.flatMap((bonjour) =>
    Object.entries(SERVICES).map(([type, kind]) => {
      const browser = bonjour.find({ type });
      let count = 0;
      const note = (service: Service): void => {
        if (++count > MAX_EACH) return void browser.stop();
        const one = heardOf(kind, service);
        if (one) heard.set(JSON.stringify(one), one);
      };
      // A second claim to one name comes as an update. Both are kept, so that the clash shows.
      return browser.on('up', note).on('txt-update', note).on('srv-update', note);
    }),
  );
  for (const [round, wait] of WAITS_MS.entries()) {
    if (browsers.length === 0) break;
    if (round > 0) for (const browser of browsers) browser.update();
    await sleep(wait);
  }
  for (const bonjour of joined) bonjour.destroy();
  return [...heard.values()].sort((a, b) => a.name.localeCompare(b.name));
}

/** Announces a node, and answers for it. Gives the function that withdraws it. */
export async function advertise(
  links: readonly Link[],
  { name, port, fingerprint }: { name: string; port: number; fingerprint: string },
): Promise<() => Promise<void>> {
  const joined = await joinAll(links);
  // Named after the key, it clashes with no other machine, and not with this one's own mDNS service.
  const unique = `bugbuster-${fingerprint.slice(0, 8)}`;
  const service = { name: unique, host: `${unique}.local`, type: NODE_SERVICE, port, probe: false, disableIPv6: true };
  for (const bonjour of joined) bonjour.publish({ ...service, txt: { name, key: fingerprint } });
  return async () => {
    await Promise.all(joined.map((bonjour) => new Promise((sent) => bonjour.unpublishAll(sent))));
    for (const bonjour of joined) bonjour.destroy();
  };
}
