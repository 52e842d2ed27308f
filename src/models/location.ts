import { UsageError } from '../base/errors.ts';
import type { Location } from '../protocol/messages.ts';
import { isLoopback, proxyFor } from './http.ts';

const DISTANCE: Location[] = ['device', 'lan', 'remote'];
const PRIVATE =
  /^(?:(?:10\.\d+|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+|\[f[cd]\w\w:.*|\[fe[89ab]\w:.*|.*\.local)$/;

/** Where an address is, by its look alone. What cannot be told counts as `remote`. */
export function locationOf(url: URL): Location {
  if (isLoopback(url)) return 'device';
  return PRIVATE.test(url.hostname) ? 'lan' : 'remote';
}

export function isFurther(location: Location, than: Location): boolean {
  return DISTANCE.indexOf(location) > DISTANCE.indexOf(than);
}

export function furthest(first: Location, ...others: (Location | undefined)[]): Location {
  return others.reduce<Location>((far, other) => (other && isFurther(other, far) ? other : far), first);
}

export interface Place {
  /** Where the entry says that its model is, by its `location` or else by its address. */
  stated: Location;
  /** As `stated`, or further where a proxy is in the way. */
  location: Location;
  /** For the log. */
  host: string;
}

/** Where a server is, as far as can be told without a word to it. */
export function placeOf(name: string, url: URL, override?: Location): Place {
  if (override === 'device' && !isLoopback(url)) {
    const advice = 'Set it to lan or remote, or give a loopback address such as localhost.';
    throw new UsageError(`providers.${name}.location is device, but ${url.host} is not this machine. ${advice}`);
  }
  const stated = override ?? locationOf(url);
  const proxy = proxyFor(url);
  if (proxy === undefined) return { stated, location: stated, host: url.host };
  // The proxy's address may hold a password, so it is not quoted.
  if (!URL.canParse(proxy)) throw new UsageError('HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a URL. Correct it.');
  const via = new URL(proxy);
  return { stated, location: furthest(stated, locationOf(via)), host: `${url.host} via ${via.host}` };
}
